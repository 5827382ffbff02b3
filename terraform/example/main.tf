# Watches the tables below one prefix of a bucket that exists.

terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = ">= 5.0"
    }
  }
}

variable "lake_bucket" {
  type = string
}

variable "lake_prefix" {
  type    = string
  default = "warehouse"
}

variable "artifact_bucket" {
  type = string
}

variable "name" {
  type    = string
  default = "hudi-sentinel"
}

variable "parameters" {
  type    = map(string)
  default = {}
}

variable "replace_notifications" {
  description = "Whether to send the lake's events to the stack. That removes the bucket's other notifications."
  type        = bool
  default     = false
}

module "sentinel" {
  source = "./.."

  name            = var.name
  scope           = ["${var.lake_bucket}/${var.lake_prefix}"]
  artifact_bucket = var.artifact_bucket
  parameters      = var.parameters
}

locals {
  # It ends before any character that S3 would want encoded.
  event_prefix = regex("^[^=@+]*", "${var.lake_prefix}/")
}

# A bucket has one such resource. If you already have it, add these blocks to yours.
resource "aws_s3_bucket_notification" "lake" {
  count  = var.replace_notifications ? 1 : 0
  bucket = var.lake_bucket

  dynamic "queue" {
    for_each = ["commit", ".clean", ".rollback", ".restore", ".savepoint", ".indexing", "hoodie.properties"]
    content {
      queue_arn     = module.sentinel.outputs["EventQueueArn"]
      events        = ["s3:ObjectCreated:*"]
      filter_prefix = local.event_prefix
      filter_suffix = queue.value
    }
  }

  queue {
    queue_arn     = module.sentinel.outputs["EventQueueArn"]
    events        = ["s3:ObjectRemoved:*", "s3:LifecycleExpiration:*"]
    filter_prefix = local.event_prefix
  }
}

output "first_audit_command" {
  value = module.sentinel.outputs["FirstAuditCommand"]
}
