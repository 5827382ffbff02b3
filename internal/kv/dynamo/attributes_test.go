package dynamo

import (
	"errors"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"hudi-sentinel/internal/kv"
)

// An emulator has no overlapping transactions, so these reasons are staged.
func TestOnlyContentionIsALostRace(t *testing.T) {
	for code, want := range map[string]time.Duration{"ConditionalCheckFailed": maxPause, "TransactionConflict": maxPause, "ThrottlingError": time.Second, "ValidationError": 0} {
		err := &types.TransactionCanceledException{CancellationReasons: []types.CancellationReason{{Code: aws.String("None")}, {Code: &code}}}
		if got := pauseAfter(err); got != want {
			t.Errorf("%s: %v", code, got)
		}
	}
}

func TestForeignAndDamagedItemsAreErrors(t *testing.T) {
	inflating, err := encodeItem(kv.Item{Key: "k", Encoding: kv.Packed, Body: make([]byte, 2*kv.MaxItemBytes)})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := decodeItem(inflating); !errors.Is(err, kv.ErrTooLarge) {
		t.Errorf("an item that inflates: %v", err)
	}
	for name, item := range map[string]attributes{
		"no revision":   {keyAttribute: text("k"), "status": text("HEALTHY")},
		"text revision": {keyAttribute: text("k"), revisionAttribute: text("one")},
		"not gzip":      {keyAttribute: text("k"), revisionAttribute: number(1), packedAttribute: &types.AttributeValueMemberB{Value: []byte("x")}},
	} {
		if _, err := decodeItem(item); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}
