# Clients connect over either family, and the balancer reaches the nodes over IPv6.
# The subnets need IPv6 ranges, and the nodes IPv6 addresses.
nodes:
  autoScalingGroups: [prod-control-plane]
  securityGroup: sg-0aa11bb22cc33dd44
loadBalancers:
  - name: api
    ipAddressType: dualstack
    allow: [vpc, "2001:db8::/32"]
    dns: [{name: api.prod.example.com, zoneId: Z0123456789ABCDEFGHIJ}]
    listeners:
      - {port: 6443, targetType: ip, targetIPType: ipv6}
