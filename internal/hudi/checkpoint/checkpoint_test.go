package checkpoint_test

import (
	"fmt"
	"testing"

	"hudi-sentinel/internal/hudi/checkpoint"
)

type extra = map[string]string

func streamer(position string, override ...string) extra {
	e := extra{"deltastreamer.checkpoint.key": position}
	if len(override) > 0 {
		e[override[0]] = override[1]
	}
	return e
}

func TestRead(t *testing.T) {
	for want, given := range map[string]extra{
		"":                               {"schema": "{}", "deltastreamer.checkpoint.reset_key": "1", "_hudi_streaming_sink_checkpoint": "{", "flink_checkpoint_id": "-1", "HoodieMetadataKey": "x"},
		"streamer  orders,0:17,1:42 59;": streamer("orders,0:17,1:42"),
		"streamer  20300101000000#a,b 20300101000000;": streamer("20300101000000#a,b"),
		"streamer  2030-01-01 08:00:00 none;":          streamer("2030-01-01 08:00:00"),
		"streamer  7 7;":                               streamer("5", "streamer.checkpoint.key.v2", "7"),
		"structured-streaming a 4 4;":                  {"_hudi_streaming_sink_checkpoint": `{"a":"4","deletes":"-1"}`},
		"flink checkpoint-id 9 9;flink kafka a,0:100,1:200;b,0:5 305;": {
			"flink_checkpoint_id": "9",
			"HoodieMetadataKey":   "kafka_metadata%3Aa%3A0:100;kafka_metadata%3Ab%3A0:5;kafka_metadata%3Aa%3A1:200;kafka_metadata%3Akafka_cluster%3Aa%3A:east",
		},
	} {
		got := ""
		for _, c := range checkpoint.Read(given) {
			total := "none"
			if c.Total != nil {
				total = fmt.Sprint(*c.Total)
			}
			got += fmt.Sprintf("%s %s %s %s;", c.Writer, c.ID, c.Position, total)
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFell(t *testing.T) {
	const reset, ignore = "deltastreamer.checkpoint.reset_key", "deltastreamer.checkpoint.ignore_key"
	for name, c := range map[string]struct {
		earlier, later extra
		want           checkpoint.Fall
	}{
		"a time":                        {streamer("1000"), streamer("999"), checkpoint.Fall{From: 1000, To: 999}},
		"one offset, while others rise": {streamer("t,0:10,1:50"), streamer("t,0:900,1:5"), checkpoint.Fall{Part: "t:1", From: 50, To: 5}},
		"under an old override":         {streamer("9", reset, "1"), streamer("2", reset, "1"), checkpoint.Fall{From: 9, To: 2}},
		"no fall":                       {earlier: streamer("999"), later: streamer("1000")},
		"an idle source":                {earlier: streamer("t,0:10"), later: streamer("t,0:10")},
		"a new override":                {earlier: streamer("9", reset, "1"), later: streamer("2", reset, "2")},
		"told to ignore it":             {earlier: streamer("9"), later: streamer("2", ignore, "x")},
		"another key":                   {earlier: streamer("9"), later: extra{"streamer.checkpoint.key.v2": "2"}},
		"another topic":                 {earlier: streamer("t,0:10"), later: streamer("u,0:1")},
		"an unknown form":               {earlier: streamer("shard-b"), later: streamer("shard-a")},
		"a position that was cut":       {earlier: streamer("t,0:10,1:9…"), later: streamer("t,0:11,1:5")},
	} {
		if got, fell := checkpoint.Fell(checkpoint.Read(c.earlier)[0], checkpoint.Read(c.later)[0]); got != c.want || fell != (c.want.From > 0) {
			t.Errorf("%s: got %+v, %t", name, got, fell)
		}
	}
}
