# A control plane's NLB as it is commonly written, with none of Fairlead's defaults.

variable "vpc" { type = string }
variable "subnets" { type = list(string) }
variable "nodes" { type = list(string) }

provider "aws" {
  skip_metadata_api_check = true
}

resource "aws_security_group" "api" {
  name   = "legacy-api"
  vpc_id = var.vpc

  ingress {
    protocol    = "tcp"
    from_port   = 6443
    to_port     = 6443
    cidr_blocks = ["10.0.0.0/8"]
  }

  egress {
    protocol    = "-1"
    from_port   = 0
    to_port     = 0
    cidr_blocks = ["0.0.0.0/0"]
  }
}

resource "aws_lb" "api" {
  name               = "legacy-api"
  load_balancer_type = "network"
  internal           = true
  subnets            = var.subnets
  security_groups    = [aws_security_group.api.id]
  tags               = { team = "platform" }

  enable_deletion_protection = true # adopt would turn it on
}

resource "aws_lb_target_group" "api" {
  name                 = "legacy-api-6443"
  vpc_id               = var.vpc
  protocol             = "TCP"
  port                 = 6443
  deregistration_delay = 150
  preserve_client_ip   = true

  health_check {
    protocol            = "HTTPS"
    path                = "/livez"
    matcher             = "200-299"
    interval            = 10
    timeout             = 6
    healthy_threshold   = 3
    unhealthy_threshold = 2
  }
}

resource "aws_lb_listener" "api" {
  load_balancer_arn = aws_lb.api.arn
  protocol          = "TCP"
  port              = 6443

  default_action {
    type             = "forward"
    target_group_arn = aws_lb_target_group.api.arn
  }
}

resource "aws_lb_target_group_attachment" "node" {
  for_each         = toset(var.nodes)
  target_group_arn = aws_lb_target_group.api.arn
  target_id        = each.value
  port             = 6443
}

output "dns_name" { value = aws_lb.api.dns_name }
