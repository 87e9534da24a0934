# A control plane whose API endpoint Fairlead keeps. The fairlead command must be on PATH.

variable "vpc_id" { type = string }
variable "subnet_ids" { type = list(string) }
variable "zone_id" { type = string }
variable "image_id" { type = string }
variable "security_group_id" { type = string }

resource "aws_ssm_parameter" "spec" {
  name = "/fairlead/clusters/prod"
  type = "String"
  tier = "Intelligent-Tiering"
  insecure_value = yamlencode({
    vpc   = var.vpc_id # so that the balancer can exist before the group does
    nodes = { autoScalingGroups = ["prod-nodes"] }
    loadBalancers = [{
      name    = "api"
      subnets = var.subnet_ids
      dns     = [{ name = "api.prod.example.com", zoneId = var.zone_id }]
    }]
  })
}

# This fails the apply if the spec is not valid, or is held. It follows the value, since
# the provider plans no new version for an edit, and so would run it one apply late.
resource "terraform_data" "endpoint" {
  triggers_replace = aws_ssm_parameter.spec.insecure_value

  provisioner "local-exec" {
    command = "fairlead wait prod --for endpoint --timeout 10m"
  }
}

data "aws_ssm_parameter" "endpoint" {
  name       = "/fairlead/endpoints/prod/api"
  depends_on = [terraform_data.endpoint]
}

resource "aws_launch_template" "node" {
  image_id               = var.image_id
  instance_type          = "t3.medium"
  vpc_security_group_ids = [var.security_group_id]
}

# It has no target_group_arns: Fairlead registers the nodes.
resource "aws_autoscaling_group" "nodes" {
  name                = "prod-nodes"
  min_size            = 3
  max_size            = 4
  vpc_zone_identifier = var.subnet_ids
  depends_on          = [terraform_data.endpoint]

  launch_template {
    id      = aws_launch_template.node.id
    version = aws_launch_template.node.latest_version
  }

  tag {
    key                 = "fairlead:allow"
    value               = "fairlead"
    propagate_at_launch = true # steps run only on instances with the tag
  }
}

output "endpoint" {
  value = data.aws_ssm_parameter.endpoint.insecure_value
}
