# The nodes: their key, role, security group, launch template and group.

data "aws_caller_identity" "current" {}
data "aws_partition" "current" {}
data "aws_region" "current" {}
data "aws_subnet" "first" { id = var.subnet_ids[0] }
data "aws_vpc" "nodes" { id = data.aws_subnet.first.vpc_id }

# AmazonSSMManagedInstanceCore lets any instance read every parameter that is under AWS's default key.
resource "aws_kms_key" "secrets" {
  description         = "The join secrets and the kubeconfig of ${local.cluster}"
  enable_key_rotation = true
}

resource "aws_kms_alias" "secrets" {
  name          = local.key_alias
  target_key_id = aws_kms_key.secrets.id
}

resource "aws_iam_role" "node" {
  name_prefix = "${local.nodes}-"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}

# Fairlead takes a node out of etcd through the SSM agent.
resource "aws_iam_role_policy_attachment" "ssm_agent" {
  role       = aws_iam_role.node.name
  policy_arn = "arn:${data.aws_partition.current.partition}:iam::aws:policy/AmazonSSMManagedInstanceCore"
}

resource "aws_iam_role_policy" "user_data" {
  role = aws_iam_role.node.name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Effect   = "Allow"
        Action   = ["ssm:GetParameter", "ssm:PutParameter"]
        Resource = "arn:${data.aws_partition.current.partition}:ssm:${data.aws_region.current.region}:${data.aws_caller_identity.current.account_id}:parameter${local.parameters}/*"
      },
      { Effect = "Allow", Action = ["kms:Decrypt", "kms:Encrypt", "kms:GenerateDataKey"], Resource = aws_kms_key.secrets.arn },
      { Effect = "Allow", Action = "ec2:DescribeInstances", Resource = "*" },
    ]
  })
}

resource "aws_iam_instance_profile" "node" {
  name_prefix = "${local.nodes}-"
  role        = aws_iam_role.node.name
}

# Its rules are resources of their own. With inline rules, each apply would delete the rule that Fairlead adds for the balancer.
resource "aws_security_group" "nodes" {
  name_prefix = "${local.nodes}-"
  vpc_id      = data.aws_vpc.nodes.id
  tags        = { "fairlead:allow" = "fairlead" }
}

resource "aws_vpc_security_group_ingress_rule" "between_nodes" {
  security_group_id            = aws_security_group.nodes.id
  referenced_security_group_id = aws_security_group.nodes.id
  ip_protocol                  = "-1"
}

resource "aws_vpc_security_group_egress_rule" "anywhere" {
  security_group_id = aws_security_group.nodes.id
  cidr_ipv4         = "0.0.0.0/0"
  ip_protocol       = "-1"
}

resource "aws_launch_template" "node" {
  name_prefix            = "${local.nodes}-"
  image_id               = var.image_id
  instance_type          = var.instance_type
  vpc_security_group_ids = [aws_security_group.nodes.id]
  user_data              = base64encode(local.user_data)

  iam_instance_profile {
    arn = aws_iam_instance_profile.node.arn
  }

  # The role can read the cluster's secrets. One hop keeps it from pods that are not on the host's network.
  metadata_options {
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
  }
}

# It has no target_group_arns: Fairlead registers the nodes.
resource "aws_autoscaling_group" "nodes" {
  name                = local.nodes
  min_size            = 3
  max_size            = 4
  vpc_zone_identifier = var.subnet_ids

  # A launch hook may hold a node until it has joined and the balancer routes to it.
  wait_for_capacity_timeout = "15m"

  launch_template {
    id      = aws_launch_template.node.id
    version = aws_launch_template.node.latest_version
  }

  tag {
    key                 = "fairlead:allow"
    value               = "fairlead"
    propagate_at_launch = true # steps run only on instances with the tag
  }

  depends_on = [
    terraform_data.spec_in_effect,
    aws_kms_alias.secrets,
    aws_iam_role_policy.user_data,
    aws_iam_role_policy_attachment.ssm_agent,
    aws_vpc_security_group_ingress_rule.between_nodes,
    aws_vpc_security_group_egress_rule.anywhere,
  ]
}
