output "outputs" {
  description = "The stack's outputs by name, such as HealthTableName, TopicArn and EventQueueArn."
  value       = aws_cloudformation_stack.this.outputs
}
