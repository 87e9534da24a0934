# 6443 with a TCP check, because k3s answers an anonymous /readyz with 401.
preset: k3s
nodes:
  autoScalingGroups: [prod-control-plane]
  securityGroup: sg-0aa11bb22cc33dd44
loadBalancers:
  - name: api
