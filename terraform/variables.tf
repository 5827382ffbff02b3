variable "scope" {
  description = "What the stack may read, as bucket or bucket/prefix."
  type        = list(string)
}

variable "artifact_bucket" {
  description = "An existing bucket in the stack's region, for its code. Only administrators should be able to write there."
  type        = string
}

variable "artifact_prefix" {
  description = "The folder in that bucket. The code goes below it, under the stack's name."
  type        = string
  default     = "hudi-sentinel"
}

variable "name" {
  description = "The stack's name."
  type        = string
  default     = "hudi-sentinel"
}

variable "parameters" {
  description = "Any other parameters of template.yaml, such as { MailTo = \"on-call@example.com\" }."
  type        = map(string)
  default     = {}
}

variable "cloudformation_role_arn" {
  description = "A role for CloudFormation to deploy with, in place of your credentials."
  type        = string
  default     = null
}

variable "tags" {
  description = "Tags for the stack and its resources."
  type        = map(string)
  default     = {}
}
