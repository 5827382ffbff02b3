package s3lake

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"hudi-sentinel/internal/awstest"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/lake"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/s3test"
)

const (
	roleARN   = "arn:aws:iam::111122223333:role/reader"
	secretARN = "arn:aws:secretsmanager:eu-west-1:111122223333:secret:lake" //nolint:gosec // a name, not a secret
)

// lakeFor returns the settings of a table on a server that lets in only accessKey.
func lakeFor(t *testing.T, accessKey string) config.Settings {
	server := s3test.Start(t, "lake")
	server.Put("lake", "t/a", []byte("data"), time.Time{})
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		return !strings.Contains(r.Header.Get("Authorization"), "Credential="+accessKey+"/") && s3test.Refuse(w, 403, "InvalidAccessKeyId", "")
	})
	return config.Settings{Location: storage.Location{Scheme: storage.S3, Bucket: "lake", Path: "t"}, EndpointURL: server.URL}
}

// startAWS stands in for Secrets Manager and STS, and counts their calls.
func startAWS(t *testing.T, secret string) *atomic.Int64 {
	var calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		switch {
		case r.Header.Get("X-Amz-Target") != "":
			_ = json.NewEncoder(w).Encode(map[string]string{"SecretString": secret})
		case r.FormValue("RoleArn") == roleARN && r.FormValue("ExternalId") == "agreed":
			_, _ = fmt.Fprint(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>from-role</AccessKeyId><SecretAccessKey>s</SecretAccessKey>`+
				`<SessionToken>t</SessionToken><Expiration>2099-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`)
		default:
			w.WriteHeader(http.StatusForbidden)
			_, _ = fmt.Fprint(w, `<ErrorResponse><Error><Code>AccessDenied</Code><Message>not trusted</Message></Error></ErrorResponse>`)
		}
	}))
	t.Cleanup(server.Close)
	awstest.IsolateAt(t, server.URL)
	return &calls
}

func newDrivers() lake.Drivers {
	return lake.Drivers{storage.Local: lake.OpenFolder, storage.S3: New().Open}
}

func read(t *testing.T, opener lake.Drivers, settings config.Settings) error {
	t.Helper()
	store, err := opener.Open(t.Context(), settings)
	if err != nil {
		return err
	}
	data, err := storage.ReadAll(t.Context(), store, "a", 10)
	if err == nil && string(data) != "data" {
		t.Errorf("read %q", data)
	}
	return err
}

func TestAFolderNeedsNoAWS(t *testing.T) {
	awstest.Isolate(t)
	t.Setenv("AWS_PROFILE", "absent")
	dir := t.TempDir()
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "a"), []byte("data"), 0o600), read(t, newDrivers(), config.Settings{Location: storage.Location{Path: dir}})); err != nil {
		t.Error(err)
	}
}

func TestTheSDKsEndpointUsesPathStyle(t *testing.T) {
	settings := lakeFor(t, "testing")
	// With an address for a host, the SDK would choose path style by itself.
	awstest.IsolateAt(t, strings.Replace(settings.EndpointURL, "127.0.0.1", "localhost", 1))
	settings.EndpointURL = ""
	client, err := New().Client(t.Context(), settings)
	if err != nil || !client.Options().UsePathStyle {
		t.Fatalf("path style is off: %v", err)
	}
	if err := read(t, newDrivers(), settings); err != nil {
		t.Error(err)
	}
}

func TestOnlyATableThatAgreesToPayReadsARequesterPaysBucket(t *testing.T) {
	server := s3test.Start(t, "lake")
	server.Put("lake", "t/a", []byte("data"), time.Time{})
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		pays := r.Header.Get("X-Amz-Request-Payer") == "requester" && strings.Contains(r.Header.Get("Authorization"), "x-amz-request-payer")
		return !pays && s3test.Refuse(w, http.StatusForbidden, "AccessDenied", "")
	})
	awstest.IsolateAt(t, server.URL)
	opener := newDrivers()
	for _, pays := range []bool{true, false} {
		err := read(t, opener, config.Settings{Location: storage.Location{Scheme: storage.S3, Bucket: "lake", Path: "t"}, RequesterPays: pays})
		if pays && err != nil || !pays && !errors.Is(err, storage.ErrAccessDenied) {
			t.Errorf("paying %t: %v", pays, err)
		}
	}
}

func TestEachTableGetsItsOwnCredentialsOnce(t *testing.T) {
	calls, opener := startAWS(t, `{"access_key_id": "from-secret", "secret_access_key": "s"}`), newDrivers()
	plain, withSecret, withRole := lakeFor(t, "testing"), lakeFor(t, "from-secret"), lakeFor(t, "from-role")
	withSecret.CredentialsSecretARN = secretARN
	withRole.RoleARN, withRole.ExternalID = roleARN, "agreed"
	for _, settings := range []config.Settings{withRole, withSecret, plain, withRole, withSecret} {
		if err := read(t, opener, settings); err != nil {
			t.Error(err)
		}
	}
	if calls.Load() != 2 {
		t.Errorf("%d calls to STS and Secrets Manager", calls.Load())
	}
}

func TestBadCredentialsAreDeniedAndNamed(t *testing.T) {
	for want, arrange := range map[string]func(*testing.T, *config.Settings){
		"cannot assume the role " + roleARN + ": AccessDenied: not trusted": func(_ *testing.T, s *config.Settings) { s.RoleARN = roleARN },
		secretARN + ": the secret must be JSON":                             func(_ *testing.T, s *config.Settings) { s.CredentialsSecretARN, s.RoleARN = secretARN, roleARN },
		"no AWS credentials were found":                                     func(t *testing.T, _ *config.Settings) { t.Setenv("AWS_ACCESS_KEY_ID", "") },
	} {
		t.Run(want, func(t *testing.T) {
			startAWS(t, "hunter2")
			settings := lakeFor(t, "testing")
			arrange(t, &settings)
			err := read(t, newDrivers(), settings)
			if !errors.Is(err, storage.ErrAccessDenied) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	awstest.Isolate(t)
	for want, settings := range map[string]config.Settings{
		"has no location": {},
		"no driver":       {Location: storage.Location{Scheme: "other", Bucket: "lake"}},
		"endpoint_url":    {Location: storage.Location{Scheme: storage.S3, Bucket: "lake"}, EndpointURL: "127.0.0.1:9"},
	} {
		if _, err := newDrivers().Open(t.Context(), settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}

func TestSecretsMayUseOtherToolsFieldNames(t *testing.T) {
	for _, text := range []string{
		`{"AccessKeyId": "a", "SecretAccessKey": "b", "Version": 1}`, `{"AWS_ACCESS_KEY_ID": "a", "aws_secret_access_key": "b\n"}`, `{"accessKey": "a", "secretKey": "b"}`,
	} {
		if got, err := parseSecret(text); err != nil || got.AccessKeyID != "a" || got.SecretAccessKey != "b" {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestASecretIsReadFromTheEmulator(t *testing.T) {
	cfg := awstest.Emulator(t)
	awstest.IsolateAt(t, *cfg.BaseEndpoint)
	secret, err := secretsmanager.NewFromConfig(cfg).CreateSecret(t.Context(), &secretsmanager.CreateSecretInput{
		Name: new(awstest.UniqueName("lake")), SecretString: new(`{"access_key_id": "from-secret", "secret_access_key": "s"}`),
	})
	if err != nil {
		t.Fatal(err)
	}
	settings := lakeFor(t, "from-secret")
	settings.CredentialsSecretARN = *secret.ARN
	if err := read(t, newDrivers(), settings); err != nil {
		t.Error(err)
	}
}
