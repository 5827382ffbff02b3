package probe

import (
	"context"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/storage"
)

// KeyForm is how a file's least or greatest key is written.
type KeyForm struct {
	// Field is the key field whose name starts the key, as in id:7, or "" for a bare value.
	Field   string `json:"field"`
	Example string `json:"example"`
}

// KeyForms reads a Parquet footer for the forms of its keys. It returns none where the footer does not tell.
func (p Prober) KeyForms(ctx context.Context, base storage.Object, fields []string) ([]KeyForm, error) {
	file, err := p.start().open(ctx, base)
	if hudi.IsDamage(err) || beyondUs(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	leading := func(text string) string {
		if name, _, found := strings.Cut(text, ":"); found && slices.Contains(fields, name) {
			return name
		}
		return ""
	}
	// A value can start with its field's name by itself, and then a bare key looks like the other kind.
	for _, field := range fields {
		chunks, _ := file.TextColumn(field)
		for _, chunk := range chunks {
			if least, greatest := chunk.Bounds(); leading(least) != "" || leading(greatest) != "" {
				return nil, nil
			}
		}
	}
	bounds := []string{file.Value("hoodie_min_record_key"), file.Value("hoodie_max_record_key")}
	if chunks, _ := file.TextColumn(keyColumn); bounds[0] == "" && len(chunks) > 0 { // Hudi keeps its own only beside a bloom filter
		bounds[0], bounds[1] = chunks[0].Bounds()
	}
	var forms []KeyForm
	for _, key := range bounds {
		if key != "" {
			forms = append(forms, KeyForm{leading(key), strings.ToValidUTF8(key[:min(len(key), maxKeyBytes)], "")})
		}
	}
	return forms, nil
}
