# An ALB for people who log in with a token. It ends TLS, so client certificates
# don't pass and the spec has a warning. The nodes use the NLB.
nodes:
  autoScalingGroups: [prod-control-plane]
  securityGroup: sg-0aa11bb22cc33dd44
loadBalancers:
  - name: api
  - name: people
    type: alb
    scheme: internet-facing
    allow: [203.0.113.0/24]
    listeners:
      - port: 443
        targetPort: 6443
        certificate: arn:aws:acm:us-east-1:123456789012:certificate/11111111-2222-3333-4444-555555555555
