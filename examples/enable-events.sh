#!/bin/sh
# Sends a bucket's events to the stack: enable-events.sh BUCKET [HOW [STACK]]
# S3 replaces a bucket's whole notification configuration, so this reads the
# present one and writes it back with the one change.
set -eu

usage() {
	cat >&2 <<'TEXT'
usage: enable-events.sh BUCKET [HOW [STACK]]
  direct          notify the queue of STACK (hudi-sentinel); S3 charges nothing for it
  eventbridge     the default; EventBridge bills every event in the bucket
  no-direct       undo direct
  no-eventbridge  undo eventbridge, for every other rule on this bucket too
TEXT
	exit 2
}

[ $# -ge 1 ] || usage
bucket=$1 how=${2:-eventbridge} stack=${3:-hudi-sentinel}
mark="hudi-sentinel:$stack:"

output() {
	aws cloudformation describe-stacks --stack-name "$stack" --output text \
		--query "Stacks[0].Outputs[?OutputKey=='$1'].OutputValue"
}

# Prints the notifications for the part of the stack's Scope that is in the bucket.
# A prefix ends before any character that S3 would want encoded. S3 refuses prefixes
# that overlap, so one that lies within another is left out.
notifications() {
	echo "$scope" | tr , '\n' | sed 's|$|/|; s|[=@+].*||' | LC_ALL=C sort | awk -v bucket="$bucket/" -v queue="$queue" -v mark="$mark" '
		function notify(events, suffix, rules) {
			if (prefix != "") rules = "{\"Name\": \"prefix\", \"Value\": \"" prefix "\"}"
			if (suffix != "") rules = rules (rules ? "," : "") "{\"Name\": \"suffix\", \"Value\": \"" suffix "\"}"
			if (rules) rules = ", \"Filter\": {\"Key\": {\"FilterRules\": [" rules "]}}"
			printf "%s{\"Id\": \"%s%d\", \"QueueArn\": \"%s\", \"Events\": [%s]%s}", (count ? "," : ""), mark, count, queue, events, rules
			count++
		}
		index($0, bucket) == 1 && !(count && index($0, bucket prefix) == 1) {
			prefix = substr($0, length(bucket) + 1)
			n = split("commit .clean .rollback .restore .savepoint .indexing hoodie.properties", suffixes, " ")
			for (i = 1; i <= n; i++) notify("\"s3:ObjectCreated:*\"", suffixes[i])
			notify("\"s3:ObjectRemoved:*\", \"s3:LifecycleExpiration:*\"", "")
		}'
}

bridge=EventBridgeConfiguration queues=QueueConfigurations added=
others="QueueConfigurations[?!starts_with(Id, '$mark')]"
case $how in
direct)
	scope=$(output Scope)
	queue=$(output EventQueueArn)
	queues=$others added=$(notifications) done="notifies the stack $stack."
	[ -n "$added" ] || { echo "$bucket is not in the Scope of $stack, which is $scope." >&2; exit 1; }
	;;
no-direct) queues=$others done="no longer notifies the stack $stack." ;;
eventbridge) bridge='`{}`' done="delivers its events to EventBridge, which bills every write and delete in the bucket, in the stack's Scope or not, until you run no-eventbridge." ;;
no-eventbridge) bridge='`null`' done="no longer delivers its events to EventBridge." ;;
*) usage ;;
esac

configuration=$(aws s3api get-bucket-notification-configuration --bucket "$bucket" --output json --query "merge(
	{
		QueueConfigurations: [$queues || \`[]\`, \`[$added]\`][],
		TopicConfigurations: TopicConfigurations || \`[]\`,
		LambdaFunctionConfigurations: LambdaFunctionConfigurations || \`[]\`
	},
	$bridge != \`null\` && {EventBridgeConfiguration: \`{}\`} || \`{}\`)")

# Without the flag, S3 sends a test message to each of the other destinations.
aws s3api put-bucket-notification-configuration --bucket "$bucket" \
	--notification-configuration "$configuration" --skip-destination-validation
echo "$bucket $done"
