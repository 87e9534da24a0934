# An internal NLB on 6443 that checks /readyz. Give kubeadm the record as its
# controlPlaneEndpoint: that name is known before the first node boots.
nodes:
  autoScalingGroups: [prod-control-plane]
  securityGroup: sg-0aa11bb22cc33dd44
loadBalancers:
  - name: api
    dns: [{name: api.prod.example.com, zoneId: Z0123456789ABCDEFGHIJ}]
