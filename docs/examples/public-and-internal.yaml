# Nodes use the internal balancer. The office, and workloads that leave the VPC
# through its NAT gateways, use the public one.
tags: {team: platform}
nodes:
  autoScalingGroupTags: {cluster: prod, role: control-plane}
  securityGroup: sg-0aa11bb22cc33dd44
loadBalancers:
  - name: api
  - name: public
    scheme: internet-facing
    allow: [203.0.113.0/24, natGateways]
    subnets:
      - filters: [{name: "tag:tier", values: [public]}]
    dns: [{name: api.prod.example.com, zoneId: Z0123456789ABCDEFGHIJ}]
