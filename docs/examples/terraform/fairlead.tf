# Fairlead, and the cluster's spec. The fairlead command must be on PATH.

module "fairlead" {
  source       = "./fairlead" # fairlead-terraform.zip, unzipped
  alarm_email  = var.alarm_email
  hosted_zones = [{ id = var.zone_id, records = [var.api_name] }]
}

resource "aws_ssm_parameter" "spec" {
  name = "/fairlead/clusters/${local.cluster}"
  type = "String"
  tier = "Intelligent-Tiering"
  insecure_value = yamlencode({
    state = var.retire ? "absent" : "active"
    vpc   = data.aws_vpc.nodes.id # so that the balancer can exist before the group does
    nodes = { autoScalingGroups = [local.nodes], securityGroup = aws_security_group.nodes.id }
    loadBalancers = [{
      name               = "api"
      subnets            = var.subnet_ids
      dns                = [{ name = var.api_name, zoneId = var.zone_id }]
      deletionProtection = !var.retire
    }]
  })
}

# This fails the apply if the spec is not valid, or is held. It follows the value, since
# the provider plans no new version for an edit, and so would run it one apply late.
resource "terraform_data" "spec_in_effect" {
  triggers_replace = aws_ssm_parameter.spec.insecure_value
  depends_on       = [module.fairlead]

  provisioner "local-exec" {
    command = "fairlead wait ${local.cluster} --for ${var.retire ? "gone" : "endpoint"} --timeout 15m"
  }
}
