# Deploys the packaged template, so that the stack has one definition.
# `make dist` puts that template and its artifacts beside this file.

terraform {
  required_version = ">= 1.5"
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = ">= 5.0"
    }
  }
}

locals {
  artifacts = fileset("${path.module}/artifacts", "*/*")
  prefix    = "${var.artifact_prefix}/${var.name}"
  job       = one([for file in local.artifacts : file if basename(file) == "hudi_repair.py"])
  s3_host   = trimprefix(data.aws_s3_bucket.artifacts.bucket_regional_domain_name, "${var.artifact_bucket}.")
}

# An update that fails rolls back to the old files, so those go last.
resource "aws_s3_object" "artifact" {
  for_each = local.artifacts

  bucket = var.artifact_bucket
  key    = "${local.prefix}/${each.key}"
  source = "${path.module}/artifacts/${each.key}"

  lifecycle {
    create_before_destroy = true
  }
}

# The template is too large to send inline.
resource "aws_s3_object" "template" {
  bucket = var.artifact_bucket
  key    = "${local.prefix}/template-${substr(filesha256("${path.module}/template.yaml"), 0, 16)}.yaml"
  source = "${path.module}/template.yaml"

  lifecycle {
    create_before_destroy = true
  }
}

data "aws_s3_bucket" "artifacts" {
  bucket = var.artifact_bucket
}

resource "aws_cloudformation_stack" "this" {
  name         = var.name
  template_url = "https://${local.s3_host}/${var.artifact_bucket}/${aws_s3_object.template.key}"
  capabilities = ["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"]
  iam_role_arn = var.cloudformation_role_arn
  tags         = var.tags

  parameters = merge(
    { RepairScriptUri = "s3://${var.artifact_bucket}/${aws_s3_object.artifact[local.job].key}" },
    var.parameters,
    {
      Scope          = join(",", var.scope)
      ArtifactBucket = var.artifact_bucket
      ArtifactPrefix = local.prefix
    },
  )

  depends_on = [aws_s3_object.artifact]
}
