#!/bin/sh
# Ends a stack's repairs, so that it can be deleted: stop-repairs.sh [STACK]
# A deletion would wait for each request for approval to expire, and would leave a
# running job unverified. So this stops the repairs that wait, and waits for the rest.
set -eu

machine=$(aws cloudformation describe-stacks --stack-name "${1:-hudi-sentinel}" --output text \
	--query "Stacks[0].Outputs[?OutputKey=='StateMachineArn'].OutputValue")

while :; do
	running=$(aws stepfunctions list-executions --state-machine-arn "$machine" --status-filter RUNNING \
		--output text --query 'executions[].executionArn')
	[ -n "$running" ] || break
	for execution in $running; do
		state=$(aws stepfunctions get-execution-history --execution-arn "$execution" --reverse-order --no-paginate \
			--output text --query 'events[].stateEnteredEventDetails.name | [0]')
		case $state in
		"Ask a person" | "Wait for a lease")
			aws stepfunctions stop-execution --execution-arn "$execution" --cause "The stack is being removed." >/dev/null
			echo "Stopped ${execution##*:}, which had started no job."
			;;
		*) echo "Waiting for ${execution##*:} ($state)." ;;
		esac
	done
	sleep 5
done
echo "No repair is running."
