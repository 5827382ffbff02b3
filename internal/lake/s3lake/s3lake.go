// Package s3lake is the lake's driver for S3 and the servers that speak its API.
package s3lake

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"hudi-sentinel/internal/awsclient"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/s3store"
)

// Driver opens stores. Tables that are reached in the same way share
// connections and credentials. It is safe for concurrent use.
type Driver struct {
	// Profile names the AWS profile to use, if not the usual one. Set it before the first use.
	Profile string

	mu      sync.Mutex
	clients map[access]*s3.Client
}

// access is the settings that decide how S3 is reached.
type access struct {
	region, endpoint, secretARN, roleARN, externalID string
	requesterPays                                    bool
}

// New returns a Driver, which touches AWS only when a store is read.
func New() *Driver { return &Driver{clients: map[access]*s3.Client{}} }

// Open is a lake.Opener.
func (d *Driver) Open(ctx context.Context, settings config.Settings) (storage.Store, error) {
	client, err := d.Client(ctx, settings)
	if err != nil {
		return nil, err
	}
	return s3store.New(client, settings.Location.Bucket, settings.Location.Path), nil
}

// Endpoint returns where a table is reached, for a program that reads neither the
// SDK's variables nor its profiles. On AWS that is only the table's aws_region.
func (d *Driver) Endpoint(ctx context.Context, settings config.Settings) (endpoint, region string, err error) {
	client, err := d.Client(ctx, settings)
	if err != nil {
		return "", "", err
	}
	if reached := client.Options(); reached.BaseEndpoint != nil {
		return *reached.BaseEndpoint, reached.Region, nil
	}
	return "", settings.AWSRegion, nil
}

// Client returns a client with the table's endpoint, credentials and a rate
// limit of its own. Whatever uses that client, s3store.New included, shares the limit.
func (d *Driver) Client(ctx context.Context, settings config.Settings) (*s3.Client, error) {
	key := access{settings.AWSRegion, settings.EndpointURL, settings.CredentialsSecretARN, settings.RoleARN, settings.ExternalID, settings.RequesterPays}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.clients[key] == nil {
		client, err := newClient(ctx, key, d.Profile)
		if err != nil {
			return nil, err
		}
		d.clients[key] = client
	}
	return s3store.Paced(d.clients[key], settings.MaxRequestsPerSecond), nil
}

func newClient(ctx context.Context, how access, profile string) (*s3.Client, error) {
	if how.endpoint != "" {
		if parsed, err := url.Parse(how.endpoint); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
			return nil, fmt.Errorf("endpoint_url %q is not an http:// or https:// address", how.endpoint)
		}
	}
	cfg, err := awsclient.LoadProfile(ctx, how.region, profile)
	if err != nil {
		return nil, err
	}
	cfg.Credentials = credentialsFor(cfg, how)
	if how.requesterPays { // after the credentials, whose clients have no use for it
		cfg.APIOptions = append(slices.Clip(cfg.APIOptions), smithyhttp.SetHeaderValue("X-Amz-Request-Payer", "requester"))
	}
	return s3store.NewClient(cfg, how.endpoint), nil
}
