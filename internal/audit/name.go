package audit

import (
	"cmp"
	"path"
	"strings"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/report"
)

// Names returns a table's name and its database.table. Without properties it
// goes by the name that is remembered, or else by the folder's.
func Names(settings config.Settings, props *hudi.Properties, remembered string) (name, qualified string) {
	own, database, location := remembered, "", settings.Location.String()
	if props != nil {
		own, database = props.Name, props.Get("hoodie.database.name")
	}
	name = cmp.Or(settings.TableName, own, path.Base(location))
	switch entry := settings.Glue(); {
	case entry.Table != "" && props != nil && props.Type == hudi.MergeOnRead && entry.Table != own:
		// Hudi registers such a table as two views.
		return name, entry.Database + "." + strings.TrimSuffix(strings.TrimSuffix(entry.Table, "_ro"), "_rt")
	case entry.Table != "":
		return name, entry.Database + "." + entry.Table
	case database != "":
		return name, report.Qualify(database, name)
	}
	return name, report.InFolder(location, name)
}
