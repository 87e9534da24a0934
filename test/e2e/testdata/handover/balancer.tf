# What is handed over.

resource "aws_lb" "api" {
  name                             = "prod-api"
  load_balancer_type               = "network"
  internal                         = true
  subnets                          = var.subnets
  enable_cross_zone_load_balancing = true
}

resource "aws_lb_target_group" "api" {
  name     = "prod-api-6443"
  vpc_id   = var.vpc
  protocol = "TCP"
  port     = 6443

  health_check {
    protocol = "HTTPS"
    path     = "/readyz"
    matcher  = "200"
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

resource "aws_autoscaling_attachment" "api" {
  autoscaling_group_name = aws_autoscaling_group.nodes.name
  lb_target_group_arn    = aws_lb_target_group.api.arn
}

resource "aws_route53_record" "api" {
  zone_id = aws_route53_zone.main.zone_id
  name    = "api.example.com"
  type    = "A"

  alias {
    name                   = aws_lb.api.dns_name
    zone_id                = aws_lb.api.zone_id
    evaluate_target_health = false
  }
}
