package cloudtest

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"hudi-sentinel/internal/storage"
)

// Account is the Azure account of the fakes and the emulator.
const Account = "testing"

// Cloud is one bucket or container.
type Cloud struct {
	Root storage.Location
	// Variable and Value lead a driver here, and keep it from looking for credentials.
	Variable, Value string
	// Put stores an object by its whole key. An emulator gives it the present time.
	Put func(object storage.Object, data []byte)

	interceptor atomic.Pointer[Interceptor]
}

// Interceptor answers a request to a fake, or passes it on.
type Interceptor func(w http.ResponseWriter, r *http.Request, fake http.Handler)

// Intercept stands between a fake and its clients from now on.
func (c *Cloud) Intercept(interceptor Interceptor) { c.interceptor.Store(&interceptor) }

// Getenv is an environment with nothing but the cloud's variable.
func (c *Cloud) Getenv(name string) string { return map[string]string{c.Variable: c.Value}[name] }

// Upload copies a store to a folder of the cloud, and returns that folder.
func (c *Cloud) Upload(t testing.TB, source storage.Store, dir string) storage.Location {
	t.Helper()
	err := source.List(t.Context(), "", func(object storage.Object) error {
		data, err := storage.ReadAll(t.Context(), source, object.Key, object.Size)
		object.Key = dir + "/" + object.Key
		c.Put(object, data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return c.Root.Join(dir)
}

// Start returns a cloud that lasts as long as the test.
type Start func(testing.TB) *Cloud

// Fakes and Emulators hold each kind of server by name. Without its emulator, a test is skipped.
var (
	Fakes     = map[string]Start{"gcs": FakeGCS, "blob": FakeBlob, "adls": FakeADLS}
	Emulators = map[string]Start{"fake-gcs-server": emulatedGCS, "azurite": azurite}
)

// FakeGCS is a Start.
func FakeGCS(t testing.TB) *Cloud {
	files := &Files{}
	c := &Cloud{Root: storage.Location{Scheme: storage.GCS, Bucket: "lake"}, Variable: "STORAGE_EMULATOR_HOST", Put: files.Put}
	c.Value = c.serve(t, GCS("lake", files))
	return c
}

// FakeBlob is a Start for a flat account.
func FakeBlob(t testing.TB) *Cloud { return fakeAzure(t, &Files{}) }

// FakeADLS is a Start for an account with a hierarchical namespace.
func FakeADLS(t testing.TB) *Cloud { return fakeAzure(t, &Files{Hierarchical: true}) }

// Signature is the secret part of the SAS with which a fake Azure is reached.
const Signature = "NotToBePrinted"

// ConnectionString leads to a fake Azure.
func ConnectionString(endpoint string) string {
	return "AccountName=" + Account + ";SharedAccessSignature=sp=rl&sig=" + Signature + ";BlobEndpoint=" + endpoint
}

// AzureRoot is the location of a container in Account.
func AzureRoot(container string) storage.Location {
	return storage.Location{Scheme: storage.Azure, Bucket: container + "@" + Account + ".dfs.core.windows.net"}
}

func fakeAzure(t testing.TB, files *Files) *Cloud {
	c := &Cloud{Root: AzureRoot("lake"), Variable: "AZURE_STORAGE_CONNECTION_STRING", Put: files.Put}
	c.Value = ConnectionString(c.serve(t, Azure("lake", files)))
	return c
}

func (c *Cloud) serve(t testing.TB, fake http.Handler) string {
	c.Intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) { fake.ServeHTTP(w, r) })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*c.interceptor.Load())(w, r, fake) }))
	t.Cleanup(server.Close)
	return server.URL
}

// emulator returns the address of an emulator, and a name for a new bucket on it.
func emulator(t testing.TB, variable string) (endpoint, bucket string) {
	port := os.Getenv(variable)
	if port == "" {
		t.Skipf("needs an emulator: run `make test-clouds`, or set %s", variable)
	}
	return "http://127.0.0.1:" + port, "lake-" + strings.ToLower(rand.Text()[:10])
}

func emulatedGCS(t testing.TB) *Cloud {
	endpoint, bucket := emulator(t, "HUDI_SENTINEL_TEST_GCS_PORT")
	post := func(path string, data []byte) {
		response, err := http.Post(endpoint+path, "application/json", bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = response.Body.Close() }()
		if said, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
			t.Fatalf("%s: %s: %s", path, response.Status, said)
		}
	}
	post("/storage/v1/b", []byte(`{"name":"`+bucket+`"}`))
	return &Cloud{
		Root: storage.Location{Scheme: storage.GCS, Bucket: bucket}, Variable: "STORAGE_EMULATOR_HOST", Value: endpoint,
		Put: func(object storage.Object, data []byte) {
			post("/upload/storage/v1/b/"+bucket+"/o?uploadType=media&name="+url.QueryEscape(object.Key), data)
		},
	}
}

func azurite(t testing.TB) *Cloud {
	endpoint, name := emulator(t, "HUDI_SENTINEL_TEST_AZURITE_PORT")
	connection := "AccountName=" + Account + ";AccountKey=" + base64.StdEncoding.EncodeToString([]byte(Account)) + ";BlobEndpoint=" + endpoint + "/" + Account
	client, err := container.NewClientFromConnectionString(connection, name, nil)
	if err == nil {
		_, err = client.Create(t.Context(), nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return &Cloud{
		Root: AzureRoot(name), Variable: "AZURE_STORAGE_CONNECTION_STRING", Value: connection,
		Put: func(object storage.Object, data []byte) {
			if _, err := client.NewBlockBlobClient(object.Key).UploadBuffer(t.Context(), data, nil); err != nil {
				t.Fatal(err)
			}
		},
	}
}
