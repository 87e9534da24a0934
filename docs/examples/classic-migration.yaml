# The record points at the Classic balancer prod-api. Fairlead builds an NLB, moves
# the record once that is healthy, and deletes the old one once nobody uses it.
nodes:
  autoScalingGroups: [prod-control-plane]
  securityGroup: sg-0aa11bb22cc33dd44
loadBalancers:
  - name: api
    dns: [{name: api.prod.example.com, zoneId: Z0123456789ABCDEFGHIJ}]
    replaces: {classic: prod-api, hold: 30m, delete: true}
