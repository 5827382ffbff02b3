#!/bin/sh
# A gate that needs only the AWS CLI: gate.sh HEALTH_TABLE TABLE_NAME [WRITTEN_AFTER]
# WRITTEN_AFTER, in epoch seconds, asks for rows that landed since then.
# Exits 0 if the table may be used, 1 if not, and 3 if the record cannot be read.
set -eu

health_table=${1:?give the output HealthTableName of the stack}
name=${2:?give the name of the Hudi table}
written_after=${3-}

escaped=$(printf %s "$name" | sed 's/["\\]/\\&/g')
record=$(aws dynamodb get-item --table-name "$health_table" --consistent-read \
	--key "{\"pk\": {\"S\": \"hudi_health_$escaped\"}}" \
	--query '[Item.severity.S, Item.valid_until.N, Item.status.S, Item.writes.M.written_at.N]' --output text) || exit 3
read -r severity valid_until status written_at <<END
$record
END

shut() {
	printf 'shut: %s %s\n' "$name" "$1" >&2
	exit 1
}

case $severity in
ok | warning) ;;
None | '') shut "has no record" ;;
*) shut "is $status" ;;
esac
[ "$valid_until" -gt "$(date +%s)" ] || shut "has an expired record"
if [ $# -gt 2 ]; then
	[ "$written_at" != None ] || shut "has no known write"
	[ "$written_at" -gt "$written_after" ] || shut "was last written at $written_at, not after $written_after"
fi
printf 'open: %s is %s\n' "$name" "$status"
