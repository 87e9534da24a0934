# 6443 for Kubernetes, and the Talos API beside it.
preset: talos
nodes:
  autoScalingGroups: [prod-control-plane]
  securityGroup: sg-0aa11bb22cc33dd44
  steps: none # Talos has no SSM agent: remove each old member with talosctl
loadBalancers:
  - name: api
    extraListeners:
      - port: 50000
