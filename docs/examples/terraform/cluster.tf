# A kubeadm control plane of three nodes, whose API Fairlead keeps reachable. It has not been applied to AWS.
# docs/quickstart.md has the commands, and README.md the rest.

variable "subnet_ids" {
  description = "Private subnets of one VPC, one for each zone, from which the nodes reach AWS's APIs"
  type        = list(string)
}

variable "zone_id" {
  description = "A Route 53 hosted zone that the nodes can resolve"
  type        = string
}

variable "api_name" {
  description = "The API's name in that zone, such as api.prod.example.com"
  type        = string

  validation {
    condition     = can(regex("^[a-z0-9][a-z0-9.-]*[a-z0-9]$", var.api_name))
    error_message = "Give a DNS name in lower case, with no dot at its end."
  }
}

variable "image_id" {
  description = "An image with kubeadm, a container runtime, the AWS CLI 2 and the SSM agent"
  type        = string
}

variable "alarm_email" {
  description = "Whom to page"
  type        = string
}

variable "instance_type" {
  description = "It must suit the image's architecture"
  type        = string
  default     = "t3.medium"
}

variable "retire" {
  description = "Has Fairlead remove the balancer and its record, as the step before a destroy"
  type        = bool
  default     = false
}

locals {
  cluster    = "prod"
  nodes      = "${local.cluster}-control-plane"
  parameters = "/kubeadm/${local.cluster}"
  key_alias  = "alias/kubeadm-${local.cluster}"

  user_data = join("\n", [
    "#!/bin/sh",
    "API_NAME='${var.api_name}' PARAMETERS='${local.parameters}' KMS_KEY='${local.key_alias}'",
    file("${path.module}/kubeadm-node.sh"),
  ])
}

output "fetch_kubeconfig" {
  value = "(umask 077 && aws ssm get-parameter --name ${local.parameters}/kubeconfig --with-decryption --query Parameter.Value --output text >${local.cluster}.kubeconfig)"
}
