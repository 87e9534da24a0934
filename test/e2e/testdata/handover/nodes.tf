# What stays Terraform's after a hand-over.

variable "vpc" { type = string }
variable "subnets" { type = list(string) }
variable "node_security_group" { type = string }
variable "group_tags" { default = {} }

provider "aws" {
  skip_metadata_api_check = true
}

resource "aws_route53_zone" "main" {
  name = "example.com"
}

resource "aws_launch_template" "node" {
  image_id               = "ami-12345678"
  instance_type          = "t3.medium"
  vpc_security_group_ids = [var.node_security_group]
}

resource "aws_autoscaling_group" "nodes" {
  name                = "prod-control-plane"
  min_size            = 0
  max_size            = 5
  desired_capacity    = 3
  vpc_zone_identifier = var.subnets

  launch_template {
    id = aws_launch_template.node.id
  }

  dynamic "tag" {
    for_each = var.group_tags
    content {
      key                 = tag.key
      value               = tag.value
      propagate_at_launch = true
    }
  }
}

output "zone" { value = aws_route53_zone.main.zone_id }
