# 443 shows a public certificate to clients that log in with a token. 6443 passes
# TLS through, for those with a client certificate. The address is an Elastic IP.
nodes:
  autoScalingGroups: [prod-control-plane]
  securityGroup: sg-0aa11bb22cc33dd44
loadBalancers:
  - name: api
    scheme: internet-facing
    allow: [203.0.113.0/24]
    subnets:
      - {id: subnet-0aa11bb22cc33dd44, allocationId: eipalloc-0aa11bb22cc33dd44}
    accessLogs: {bucket: example-access-logs, prefix: prod}
    listeners:
      - port: 443
        targetPort: 6443
        protocol: TLS
        certificate: arn:aws:acm:us-east-1:123456789012:certificate/11111111-2222-3333-4444-555555555555
      - port: 6443
        allow: [203.0.113.0/28, natGateways]
        idleTimeout: 1h
