# Another tool owns the balancers, and Fairlead only registers and drains the nodes.
# Each needs the consent tag, which `fairlead allow` sets.
nodes:
  autoScalingGroups: [prod-control-plane]
external:
  - targetGroupArn: arn:aws:elasticloadbalancing:us-east-1:123456789012:targetgroup/prod-api/0123456789abcdef
  - classic: prod-api
