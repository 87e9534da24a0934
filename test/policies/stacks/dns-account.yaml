# Generated from the stack by go test ./infra -update. After a merge conflict, run that again.
resources:
  AWS::CloudWatch::Alarm: 4
  AWS::DynamoDB::Table: 1
  AWS::Events::Rule: 11
  AWS::IAM::ManagedPolicy: 5
  AWS::IAM::Role: 3
  AWS::Lambda::EventInvokeConfig: 3
  AWS::Lambda::Function: 3
  AWS::Lambda::Permission: 11
  AWS::Logs::LogGroup: 3
  AWS::SQS::Queue: 1
  AWS::SQS::QueuePolicy: 1
  AWS::SSM::Document: 3
  AWS::SSM::Parameter: 1
memorymib: 256
schedule: rate(1 minute)
parameters:
  /fairlead/zone-roles: |
    ZSTANDIN0000000000000 arn:aws:iam::222233334444:role/fairlead-dns api.example.com,internal.example.com,public.example.com
principals:
  deregister:
    statements:
      - Action: ssm:GetParameters
        Effect: Allow
        Resource:
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/clusters/*
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/approved/*
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/accepted/*
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/ledger/*
      - Action: ssm:GetParametersByPath
        Effect: Allow
        Resource: arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/accepted
      - Action: dynamodb:BatchGetItem
        Effect: Allow
        Resource: arn:aws:dynamodb:us-east-1:123456789012:table/fairlead
      - Action: dynamodb:PutItem
        Condition:
          ForAllValues:StringLike:
            dynamodb:LeadingKeys:
              - nodes#*
              - notes#deregister#*
        Effect: Allow
        Resource: arn:aws:dynamodb:us-east-1:123456789012:table/fairlead
      - Action:
          - autoscaling:DescribeAutoScalingGroups
          - autoscaling:DescribeLifecycleHooks
          - autoscaling:DescribeWarmPool
          - ec2:DescribeAccountAttributes
          - ec2:DescribeClassicLinkInstances
          - ec2:DescribeInstances
          - ec2:DescribeInternetGateways
          - ec2:DescribeSecurityGroups
          - ec2:DescribeSubnets
          - ec2:DescribeVpcClassicLink
          - ec2:DescribeVpcs
          - elasticloadbalancing:DescribeInstanceHealth
          - elasticloadbalancing:DescribeLoadBalancers
          - elasticloadbalancing:DescribeTags
          - elasticloadbalancing:DescribeTargetGroups
          - elasticloadbalancing:DescribeTargetHealth
        Effect: Allow
        Resource: '*'
      - Action:
          - elasticloadbalancing:DeregisterTargets
          - elasticloadbalancing:RegisterTargets
        Condition:
          StringEquals:
            aws:ResourceTag/fairlead:deployment:
              - fairlead
        Effect: Allow
        Resource:
          - arn:aws:elasticloadbalancing:us-east-1:123456789012:*
          - arn:aws:ec2:us-east-1:123456789012:security-group/*
      - Action:
          - autoscaling:CompleteLifecycleAction
          - elasticloadbalancing:DeregisterInstancesFromLoadBalancer
          - elasticloadbalancing:DeregisterTargets
          - elasticloadbalancing:RegisterInstancesWithLoadBalancer
          - elasticloadbalancing:RegisterTargets
        Condition:
          StringEquals:
            aws:ResourceTag/fairlead:allow:
              - fairlead
        Effect: Allow
        Resource:
          - arn:aws:elasticloadbalancing:us-east-1:123456789012:*
          - arn:aws:ec2:us-east-1:123456789012:security-group/*
          - arn:aws:autoscaling:us-east-1:123456789012:autoScalingGroup:*
      - Action: sqs:SendMessage
        Effect: Allow
        Resource: arn:aws:sqs:us-east-1:123456789012:fairlead-dead-letters
      - Action:
          - logs:CreateLogStream
          - logs:PutLogEvents
        Effect: Allow
        Resource: arn:aws:logs:us-east-1:123456789012:log-group:/aws/lambda/fairlead-deregister:*
    indirect:
      ec2:DescribeAccountAttributes: ELB reads these as the caller when it registers a node or creates a balancer
      ec2:DescribeClassicLinkInstances: ELB reads this as the caller when it reports on or changes a Classic balancer's nodes
      ec2:DescribeInternetGateways: ELB reads these as the caller when it registers a node or creates a balancer
      ec2:DescribeSecurityGroups: ELB reads these as the caller when it registers a node or describes a Classic balancer
      ec2:DescribeSubnets: ELB reads these as the caller when it registers a node or describes a Classic balancer
      ec2:DescribeVpcClassicLink: ELB reads these as the caller when it registers a node or creates a balancer
      ec2:DescribeVpcs: ELB reads these as the caller when it registers a node or describes a Classic balancer
      logs:CreateLogStream: Lambda writes the function's own log group as the function
      logs:PutLogEvents: Lambda writes the function's own log group as the function
      sqs:SendMessage: Lambda sends a failed or expired event to the dead-letter queue as the function
  operator:
    statements:
      - Action:
          - ssm:DeleteParameter
          - ssm:PutParameter
        Effect: Allow
        Resource:
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/accepted/*
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/ledger/*
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/endpoints/*
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/outputs/*
      - Action:
          - dynamodb:DeleteItem
          - dynamodb:PutItem
        Effect: Allow
        Resource: arn:aws:dynamodb:us-east-1:123456789012:table/fairlead
      - Action: elasticloadbalancing:CreateLoadBalancer
        Condition:
          "Null":
            aws:RequestTag/fairlead:allow:
              - "true"
          StringEquals:
            aws:RequestTag/fairlead:deployment:
              - fairlead
            elasticloadbalancing:Scheme:
              - internal
        Effect: Allow
        Resource:
          - arn:aws:elasticloadbalancing:us-east-1:123456789012:loadbalancer/net/*
          - arn:aws:elasticloadbalancing:us-east-1:123456789012:loadbalancer/app/*
      - Action:
          - ec2:CreateSecurityGroup
          - elasticloadbalancing:CreateTargetGroup
        Condition:
          "Null":
            aws:RequestTag/fairlead:allow:
              - "true"
          StringEquals:
            aws:RequestTag/fairlead:deployment:
              - fairlead
        Effect: Allow
        Resource:
          - arn:aws:elasticloadbalancing:us-east-1:123456789012:*
          - arn:aws:ec2:us-east-1:123456789012:security-group/*
      - Action: ec2:CreateSecurityGroup
        Effect: Allow
        Resource: arn:aws:ec2:us-east-1:*:vpc/*
      - Action: elasticloadbalancing:CreateListener
        Condition:
          "Null":
            aws:RequestTag/fairlead:allow:
              - "true"
          StringEquals:
            aws:RequestTag/fairlead:deployment:
              - fairlead
            aws:ResourceTag/fairlead:deployment:
              - fairlead
        Effect: Allow
        Resource: arn:aws:elasticloadbalancing:us-east-1:123456789012:*
      - Action: elasticloadbalancing:AddTags
        Condition:
          "Null":
            aws:RequestTag/fairlead:allow:
              - "true"
          StringEquals:
            elasticloadbalancing:CreateAction:
              - CreateLoadBalancer
              - CreateTargetGroup
              - CreateListener
        Effect: Allow
        Resource: arn:aws:elasticloadbalancing:us-east-1:123456789012:*
      - Action: ec2:CreateTags
        Condition:
          "Null":
            aws:RequestTag/fairlead:allow:
              - "true"
          StringEquals:
            ec2:CreateAction:
              - CreateSecurityGroup
        Effect: Allow
        Resource: arn:aws:ec2:us-east-1:123456789012:security-group/*
      - Action:
          - ec2:CreateTags
          - elasticloadbalancing:AddTags
        Condition:
          "Null":
            aws:RequestTag/fairlead:allow:
              - "true"
            aws:RequestTag/fairlead:deployment:
              - "true"
          StringEquals:
            aws:ResourceTag/fairlead:deployment:
              - fairlead
        Effect: Allow
        Resource:
          - arn:aws:elasticloadbalancing:us-east-1:123456789012:*
          - arn:aws:ec2:us-east-1:123456789012:security-group/*
      - Action:
          - ec2:AuthorizeSecurityGroupEgress
          - ec2:AuthorizeSecurityGroupIngress
          - ec2:DeleteSecurityGroup
          - ec2:DeleteTags
          - ec2:RevokeSecurityGroupEgress
          - ec2:RevokeSecurityGroupIngress
          - elasticloadbalancing:DeleteListener
          - elasticloadbalancing:DeleteLoadBalancer
          - elasticloadbalancing:DeleteTargetGroup
          - elasticloadbalancing:DeregisterTargets
          - elasticloadbalancing:ModifyListener
          - elasticloadbalancing:ModifyListenerAttributes
          - elasticloadbalancing:ModifyLoadBalancerAttributes
          - elasticloadbalancing:ModifyTargetGroup
          - elasticloadbalancing:ModifyTargetGroupAttributes
          - elasticloadbalancing:RegisterTargets
          - elasticloadbalancing:RemoveTags
          - elasticloadbalancing:SetIpAddressType
          - elasticloadbalancing:SetSecurityGroups
          - elasticloadbalancing:SetSubnets
        Condition:
          StringEquals:
            aws:ResourceTag/fairlead:deployment:
              - fairlead
        Effect: Allow
        Resource:
          - arn:aws:elasticloadbalancing:us-east-1:123456789012:*
          - arn:aws:ec2:us-east-1:123456789012:security-group/*
      - Action:
          - autoscaling:AttachLoadBalancerTargetGroups
          - autoscaling:AttachLoadBalancers
          - autoscaling:CancelInstanceRefresh
          - autoscaling:CompleteLifecycleAction
          - autoscaling:DeleteLifecycleHook
          - autoscaling:DetachLoadBalancers
          - autoscaling:DetachTrafficSources
          - autoscaling:PutLifecycleHook
          - autoscaling:RecordLifecycleActionHeartbeat
          - autoscaling:SetInstanceHealth
          - ec2:AuthorizeSecurityGroupIngress
          - ec2:RevokeSecurityGroupIngress
          - elasticloadbalancing:DeleteLoadBalancer
          - elasticloadbalancing:DeregisterInstancesFromLoadBalancer
          - elasticloadbalancing:DeregisterTargets
          - elasticloadbalancing:RegisterInstancesWithLoadBalancer
          - elasticloadbalancing:RegisterTargets
        Condition:
          StringEquals:
            aws:ResourceTag/fairlead:allow:
              - fairlead
        Effect: Allow
        Resource:
          - arn:aws:elasticloadbalancing:us-east-1:123456789012:*
          - arn:aws:ec2:us-east-1:123456789012:security-group/*
          - arn:aws:autoscaling:us-east-1:123456789012:autoScalingGroup:*
      - Action: events:PutEvents
        Condition:
          ForAllValues:StringLike:
            events:source:
              - fairlead
        Effect: Allow
        Resource: arn:aws:events:us-east-1:123456789012:event-bus/default
      - Action:
          - ec2:DescribeAccountAttributes
          - ec2:DescribeAddresses
          - ec2:DescribeInternetGateways
          - ec2:DescribeVpcClassicLink
          - ec2:GetSecurityGroupsForVpc
        Effect: Allow
        Resource: '*'
      - Action: iam:CreateServiceLinkedRole
        Condition:
          StringEquals:
            iam:AWSServiceName:
              - elasticloadbalancing.amazonaws.com
        Effect: Allow
        Resource: '*'
      - Action: sts:AssumeRole
        Condition:
          StringEquals:
            sts:RoleSessionName:
              - fairlead-read
              - fairlead-write
        Effect: Allow
        Resource: arn:aws:iam::222233334444:role/fairlead-dns
      - Action: ssm:SendCommand
        Effect: Allow
        Resource:
          - arn:aws:ssm:us-east-1:123456789012:document/kubeadm-steps-fairlead
          - arn:aws:ssm:us-east-1:123456789012:document/rke2-steps-fairlead
          - arn:aws:ssm:us-east-1:123456789012:document/k3s-steps-fairlead
      - Action: ssm:SendCommand
        Condition:
          StringEquals:
            ssm:resourceTag/fairlead:allow:
              - fairlead
        Effect: Allow
        Resource: arn:aws:ec2:us-east-1:123456789012:instance/*
      - Action: ec2:CreateSnapshots
        Condition:
          StringEquals:
            aws:ResourceTag/fairlead:allow:
              - fairlead
        Effect: Allow
        Resource: arn:aws:ec2:us-east-1:123456789012:instance/*
      - Action: ec2:CreateSnapshots
        Effect: Allow
        Resource: arn:aws:ec2:us-east-1:123456789012:volume/*
      - Action: ec2:CreateSnapshots
        Condition:
          StringEquals:
            aws:RequestTag/fairlead:deployment:
              - fairlead
        Effect: Allow
        Resource: arn:aws:ec2:us-east-1::snapshot/*
      - Action: ec2:CreateTags
        Condition:
          "Null":
            aws:RequestTag/fairlead:allow:
              - "true"
          StringEquals:
            ec2:CreateAction:
              - CreateSnapshots
        Effect: Allow
        Resource: arn:aws:ec2:us-east-1::snapshot/*
      - Action: ec2:DeleteSnapshot
        Condition:
          StringEquals:
            aws:ResourceTag/fairlead:deployment:
              - fairlead
        Effect: Allow
        Resource: arn:aws:ec2:us-east-1::snapshot/*
      - Action:
          - ssm:DeleteParameter
          - ssm:PutParameter
        Effect: Allow
        Resource:
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/clusters/*
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/approved/*
      - Action:
          - autoscaling:CreateOrUpdateTags
          - ec2:CreateTags
          - elasticloadbalancing:AddTags
        Condition:
          ForAllValues:StringLike:
            aws:TagKeys:
              - fairlead:*
          "Null":
            aws:TagKeys:
              - "false"
          StringEqualsIfExists:
            aws:RequestTag/fairlead:allow:
              - fairlead
            aws:RequestTag/fairlead:deployment:
              - fairlead
        Effect: Allow
        Resource:
          - arn:aws:elasticloadbalancing:us-east-1:123456789012:*
          - arn:aws:ec2:us-east-1:123456789012:security-group/*
          - arn:aws:ec2:us-east-1:123456789012:instance/*
          - arn:aws:autoscaling:us-east-1:123456789012:autoScalingGroup:*
      - Action: ec2:DeleteTags
        Condition:
          ForAllValues:StringLike:
            aws:TagKeys:
              - fairlead:exclude
          "Null":
            aws:TagKeys:
              - "false"
        Effect: Allow
        Resource: arn:aws:ec2:us-east-1:123456789012:instance/*
      - Action: ec2:DescribeLaunchTemplateVersions
        Effect: Allow
        Resource: '*'
      - Action:
          - autoscaling:CancelInstanceRefresh
          - autoscaling:CompleteLifecycleAction
          - autoscaling:StartInstanceRefresh
          - autoscaling:TerminateInstanceInAutoScalingGroup
        Condition:
          StringEquals:
            aws:ResourceTag/fairlead:allow:
              - fairlead
        Effect: Allow
        Resource: arn:aws:autoscaling:us-east-1:123456789012:autoScalingGroup:*
      - Action:
          - ec2:CreateTags
          - ec2:RunInstances
        Condition:
          StringEquals:
            aws:CalledViaLast:
              - autoscaling.amazonaws.com
        Effect: Allow
        Resource: '*'
      - Action: iam:PassRole
        Condition:
          StringEquals:
            aws:CalledViaLast:
              - autoscaling.amazonaws.com
            iam:PassedToService:
              - ec2.amazonaws.com
        Effect: Allow
        Resource: '*'
      - Action: ssm:GetParameters
        Effect: Allow
        Resource:
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/clusters/*
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/approved/*
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/accepted/*
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/ledger/*
      - Action: ssm:GetParameters
        Effect: Allow
        Resource:
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/endpoints/*
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/outputs/*
      - Action: ssm:GetParameters
        Effect: Allow
        Resource: arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/zone-roles
      - Action: ssm:GetParametersByPath
        Effect: Allow
        Resource: arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/accepted
      - Action: ssm:GetParametersByPath
        Effect: Allow
        Resource:
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/clusters
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/ledger
      - Action: ssm:GetParameterHistory
        Effect: Allow
        Resource: arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/clusters/*
      - Action:
          - dynamodb:BatchGetItem
          - dynamodb:Scan
        Effect: Allow
        Resource: arn:aws:dynamodb:us-east-1:123456789012:table/fairlead
      - Action:
          - autoscaling:DescribeAutoScalingGroups
          - autoscaling:DescribeInstanceRefreshes
          - autoscaling:DescribeLifecycleHooks
          - autoscaling:DescribeWarmPool
          - cloudwatch:GetMetricStatistics
          - ec2:DescribeAvailabilityZones
          - ec2:DescribeClassicLinkInstances
          - ec2:DescribeInstances
          - ec2:DescribeNatGateways
          - ec2:DescribeNetworkAcls
          - ec2:DescribeRouteTables
          - ec2:DescribeSecurityGroups
          - ec2:DescribeSnapshots
          - ec2:DescribeSubnets
          - ec2:DescribeVpcEndpointServiceConfigurations
          - ec2:DescribeVpcs
          - elasticloadbalancing:DescribeInstanceHealth
          - elasticloadbalancing:DescribeListenerAttributes
          - elasticloadbalancing:DescribeListenerCertificates
          - elasticloadbalancing:DescribeListeners
          - elasticloadbalancing:DescribeLoadBalancerAttributes
          - elasticloadbalancing:DescribeLoadBalancers
          - elasticloadbalancing:DescribeTags
          - elasticloadbalancing:DescribeTargetGroupAttributes
          - elasticloadbalancing:DescribeTargetGroups
          - elasticloadbalancing:DescribeTargetHealth
          - ssm:DescribeInstanceInformation
          - ssm:ListCommandInvocations
        Effect: Allow
        Resource: '*'
      - Action: sts:AssumeRole
        Condition:
          StringEquals:
            sts:RoleSessionName:
              - fairlead-read
        Effect: Allow
        Resource: arn:aws:iam::222233334444:role/fairlead-dns
      - Action: logs:FilterLogEvents
        Effect: Allow
        Resource:
          - arn:aws:logs:us-east-1:123456789012:log-group:/aws/lambda/fairlead-register:*
          - arn:aws:logs:us-east-1:123456789012:log-group:/aws/lambda/fairlead-deregister:*
          - arn:aws:logs:us-east-1:123456789012:log-group:/aws/lambda/fairlead-reconcile:*
      - Action: ec2:GetManagedPrefixListEntries
        Effect: Allow
        Resource: arn:aws:ec2:us-east-1:*:prefix-list/*
    indirect:
      ec2:CreateTags: '`roll --launch-template-version`: Auto Scaling tries the version as the caller, in a dry run'
      ec2:DescribeAccountAttributes: ELB reads these as the caller when it registers a node or creates a balancer
      ec2:DescribeAddresses: ELB reads these as the caller when it creates a balancer
      ec2:DescribeClassicLinkInstances: ELB reads this as the caller when it reports on or changes a Classic balancer's nodes
      ec2:DescribeInternetGateways: ELB reads these as the caller when it registers a node or creates a balancer
      ec2:DescribeVpcClassicLink: ELB reads these as the caller when it registers a node or creates a balancer
      ec2:GetSecurityGroupsForVpc: ELB reads these as the caller when it creates a balancer
      ec2:RunInstances: '`roll --launch-template-version`: Auto Scaling tries the version as the caller, in a dry run'
      iam:CreateServiceLinkedRole: An account's first balancer creates ELB's service-linked role, and only that one is allowed
      iam:PassRole: '`roll --launch-template-version`: Auto Scaling tries the version as the caller, in a dry run'
  reader:
    statements:
      - Action: ssm:GetParameters
        Effect: Allow
        Resource:
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/clusters/*
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/approved/*
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/accepted/*
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/ledger/*
      - Action: ssm:GetParameters
        Effect: Allow
        Resource:
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/endpoints/*
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/outputs/*
      - Action: ssm:GetParameters
        Effect: Allow
        Resource: arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/zone-roles
      - Action: ssm:GetParametersByPath
        Effect: Allow
        Resource: arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/accepted
      - Action: ssm:GetParametersByPath
        Effect: Allow
        Resource:
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/clusters
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/ledger
      - Action: ssm:GetParameterHistory
        Effect: Allow
        Resource: arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/clusters/*
      - Action:
          - dynamodb:BatchGetItem
          - dynamodb:Scan
        Effect: Allow
        Resource: arn:aws:dynamodb:us-east-1:123456789012:table/fairlead
      - Action:
          - autoscaling:DescribeAutoScalingGroups
          - autoscaling:DescribeInstanceRefreshes
          - autoscaling:DescribeLifecycleHooks
          - autoscaling:DescribeWarmPool
          - cloudwatch:GetMetricStatistics
          - ec2:DescribeAvailabilityZones
          - ec2:DescribeClassicLinkInstances
          - ec2:DescribeInstances
          - ec2:DescribeNatGateways
          - ec2:DescribeNetworkAcls
          - ec2:DescribeRouteTables
          - ec2:DescribeSecurityGroups
          - ec2:DescribeSnapshots
          - ec2:DescribeSubnets
          - ec2:DescribeVpcEndpointServiceConfigurations
          - ec2:DescribeVpcs
          - elasticloadbalancing:DescribeInstanceHealth
          - elasticloadbalancing:DescribeListenerAttributes
          - elasticloadbalancing:DescribeListenerCertificates
          - elasticloadbalancing:DescribeListeners
          - elasticloadbalancing:DescribeLoadBalancerAttributes
          - elasticloadbalancing:DescribeLoadBalancers
          - elasticloadbalancing:DescribeTags
          - elasticloadbalancing:DescribeTargetGroupAttributes
          - elasticloadbalancing:DescribeTargetGroups
          - elasticloadbalancing:DescribeTargetHealth
          - ssm:DescribeInstanceInformation
          - ssm:ListCommandInvocations
        Effect: Allow
        Resource: '*'
      - Action: sts:AssumeRole
        Condition:
          StringEquals:
            sts:RoleSessionName:
              - fairlead-read
        Effect: Allow
        Resource: arn:aws:iam::222233334444:role/fairlead-dns
      - Action: logs:FilterLogEvents
        Effect: Allow
        Resource:
          - arn:aws:logs:us-east-1:123456789012:log-group:/aws/lambda/fairlead-register:*
          - arn:aws:logs:us-east-1:123456789012:log-group:/aws/lambda/fairlead-deregister:*
          - arn:aws:logs:us-east-1:123456789012:log-group:/aws/lambda/fairlead-reconcile:*
      - Action: ec2:GetManagedPrefixListEntries
        Effect: Allow
        Resource: arn:aws:ec2:us-east-1:*:prefix-list/*
    indirect:
      ec2:DescribeClassicLinkInstances: ELB reads this as the caller when it reports on or changes a Classic balancer's nodes
  reconcile:
    statements:
      - Action: ssm:GetParameters
        Effect: Allow
        Resource:
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/clusters/*
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/approved/*
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/accepted/*
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/ledger/*
      - Action: ssm:GetParameters
        Effect: Allow
        Resource:
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/endpoints/*
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/outputs/*
      - Action: ssm:GetParameters
        Effect: Allow
        Resource: arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/zone-roles
      - Action: ssm:GetParametersByPath
        Effect: Allow
        Resource: arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/accepted
      - Action: ssm:GetParametersByPath
        Effect: Allow
        Resource:
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/clusters
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/ledger
      - Action:
          - ssm:DeleteParameter
          - ssm:PutParameter
        Effect: Allow
        Resource:
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/accepted/*
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/ledger/*
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/endpoints/*
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/outputs/*
      - Action:
          - dynamodb:BatchGetItem
          - dynamodb:DeleteItem
          - dynamodb:PutItem
          - dynamodb:Scan
        Effect: Allow
        Resource: arn:aws:dynamodb:us-east-1:123456789012:table/fairlead
      - Action:
          - autoscaling:DescribeAutoScalingGroups
          - autoscaling:DescribeInstanceRefreshes
          - autoscaling:DescribeLifecycleHooks
          - autoscaling:DescribeWarmPool
          - cloudwatch:GetMetricStatistics
          - ec2:DescribeAccountAttributes
          - ec2:DescribeAddresses
          - ec2:DescribeAvailabilityZones
          - ec2:DescribeClassicLinkInstances
          - ec2:DescribeInstances
          - ec2:DescribeInternetGateways
          - ec2:DescribeNatGateways
          - ec2:DescribeRouteTables
          - ec2:DescribeSecurityGroups
          - ec2:DescribeSnapshots
          - ec2:DescribeSubnets
          - ec2:DescribeVpcClassicLink
          - ec2:DescribeVpcEndpointServiceConfigurations
          - ec2:DescribeVpcs
          - ec2:GetSecurityGroupsForVpc
          - elasticloadbalancing:DescribeInstanceHealth
          - elasticloadbalancing:DescribeListenerAttributes
          - elasticloadbalancing:DescribeListenerCertificates
          - elasticloadbalancing:DescribeListeners
          - elasticloadbalancing:DescribeLoadBalancerAttributes
          - elasticloadbalancing:DescribeLoadBalancers
          - elasticloadbalancing:DescribeTags
          - elasticloadbalancing:DescribeTargetGroupAttributes
          - elasticloadbalancing:DescribeTargetGroups
          - elasticloadbalancing:DescribeTargetHealth
          - ssm:DescribeInstanceInformation
          - ssm:ListCommandInvocations
        Effect: Allow
        Resource: '*'
      - Action: elasticloadbalancing:CreateLoadBalancer
        Condition:
          "Null":
            aws:RequestTag/fairlead:allow:
              - "true"
          StringEquals:
            aws:RequestTag/fairlead:deployment:
              - fairlead
            elasticloadbalancing:Scheme:
              - internal
        Effect: Allow
        Resource:
          - arn:aws:elasticloadbalancing:us-east-1:123456789012:loadbalancer/net/*
          - arn:aws:elasticloadbalancing:us-east-1:123456789012:loadbalancer/app/*
      - Action:
          - ec2:CreateSecurityGroup
          - elasticloadbalancing:CreateTargetGroup
        Condition:
          "Null":
            aws:RequestTag/fairlead:allow:
              - "true"
          StringEquals:
            aws:RequestTag/fairlead:deployment:
              - fairlead
        Effect: Allow
        Resource:
          - arn:aws:elasticloadbalancing:us-east-1:123456789012:*
          - arn:aws:ec2:us-east-1:123456789012:security-group/*
      - Action: ec2:CreateSecurityGroup
        Effect: Allow
        Resource: arn:aws:ec2:us-east-1:*:vpc/*
      - Action: elasticloadbalancing:CreateListener
        Condition:
          "Null":
            aws:RequestTag/fairlead:allow:
              - "true"
          StringEquals:
            aws:RequestTag/fairlead:deployment:
              - fairlead
            aws:ResourceTag/fairlead:deployment:
              - fairlead
        Effect: Allow
        Resource: arn:aws:elasticloadbalancing:us-east-1:123456789012:*
      - Action: elasticloadbalancing:AddTags
        Condition:
          "Null":
            aws:RequestTag/fairlead:allow:
              - "true"
          StringEquals:
            elasticloadbalancing:CreateAction:
              - CreateLoadBalancer
              - CreateTargetGroup
              - CreateListener
        Effect: Allow
        Resource: arn:aws:elasticloadbalancing:us-east-1:123456789012:*
      - Action: ec2:CreateTags
        Condition:
          "Null":
            aws:RequestTag/fairlead:allow:
              - "true"
          StringEquals:
            ec2:CreateAction:
              - CreateSecurityGroup
        Effect: Allow
        Resource: arn:aws:ec2:us-east-1:123456789012:security-group/*
      - Action:
          - ec2:CreateTags
          - elasticloadbalancing:AddTags
        Condition:
          "Null":
            aws:RequestTag/fairlead:allow:
              - "true"
            aws:RequestTag/fairlead:deployment:
              - "true"
          StringEquals:
            aws:ResourceTag/fairlead:deployment:
              - fairlead
        Effect: Allow
        Resource:
          - arn:aws:elasticloadbalancing:us-east-1:123456789012:*
          - arn:aws:ec2:us-east-1:123456789012:security-group/*
      - Action:
          - ec2:AuthorizeSecurityGroupEgress
          - ec2:AuthorizeSecurityGroupIngress
          - ec2:DeleteSecurityGroup
          - ec2:DeleteTags
          - ec2:RevokeSecurityGroupEgress
          - ec2:RevokeSecurityGroupIngress
          - elasticloadbalancing:DeleteListener
          - elasticloadbalancing:DeleteLoadBalancer
          - elasticloadbalancing:DeleteTargetGroup
          - elasticloadbalancing:DeregisterTargets
          - elasticloadbalancing:ModifyListener
          - elasticloadbalancing:ModifyListenerAttributes
          - elasticloadbalancing:ModifyLoadBalancerAttributes
          - elasticloadbalancing:ModifyTargetGroup
          - elasticloadbalancing:ModifyTargetGroupAttributes
          - elasticloadbalancing:RegisterTargets
          - elasticloadbalancing:RemoveTags
          - elasticloadbalancing:SetIpAddressType
          - elasticloadbalancing:SetSecurityGroups
          - elasticloadbalancing:SetSubnets
        Condition:
          StringEquals:
            aws:ResourceTag/fairlead:deployment:
              - fairlead
        Effect: Allow
        Resource:
          - arn:aws:elasticloadbalancing:us-east-1:123456789012:*
          - arn:aws:ec2:us-east-1:123456789012:security-group/*
      - Action:
          - autoscaling:AttachLoadBalancerTargetGroups
          - autoscaling:AttachLoadBalancers
          - autoscaling:CancelInstanceRefresh
          - autoscaling:CompleteLifecycleAction
          - autoscaling:DeleteLifecycleHook
          - autoscaling:DetachLoadBalancers
          - autoscaling:DetachTrafficSources
          - autoscaling:PutLifecycleHook
          - autoscaling:RecordLifecycleActionHeartbeat
          - autoscaling:SetInstanceHealth
          - ec2:AuthorizeSecurityGroupIngress
          - ec2:RevokeSecurityGroupIngress
          - elasticloadbalancing:DeleteLoadBalancer
          - elasticloadbalancing:DeregisterInstancesFromLoadBalancer
          - elasticloadbalancing:DeregisterTargets
          - elasticloadbalancing:RegisterInstancesWithLoadBalancer
          - elasticloadbalancing:RegisterTargets
        Condition:
          StringEquals:
            aws:ResourceTag/fairlead:allow:
              - fairlead
        Effect: Allow
        Resource:
          - arn:aws:elasticloadbalancing:us-east-1:123456789012:*
          - arn:aws:ec2:us-east-1:123456789012:security-group/*
          - arn:aws:autoscaling:us-east-1:123456789012:autoScalingGroup:*
      - Action: ssm:SendCommand
        Effect: Allow
        Resource:
          - arn:aws:ssm:us-east-1:123456789012:document/kubeadm-steps-fairlead
          - arn:aws:ssm:us-east-1:123456789012:document/rke2-steps-fairlead
          - arn:aws:ssm:us-east-1:123456789012:document/k3s-steps-fairlead
      - Action: ssm:SendCommand
        Condition:
          StringEquals:
            ssm:resourceTag/fairlead:allow:
              - fairlead
        Effect: Allow
        Resource: arn:aws:ec2:us-east-1:123456789012:instance/*
      - Action: ec2:CreateSnapshots
        Condition:
          StringEquals:
            aws:ResourceTag/fairlead:allow:
              - fairlead
        Effect: Allow
        Resource: arn:aws:ec2:us-east-1:123456789012:instance/*
      - Action: ec2:CreateSnapshots
        Effect: Allow
        Resource: arn:aws:ec2:us-east-1:123456789012:volume/*
      - Action: ec2:CreateSnapshots
        Condition:
          StringEquals:
            aws:RequestTag/fairlead:deployment:
              - fairlead
        Effect: Allow
        Resource: arn:aws:ec2:us-east-1::snapshot/*
      - Action: ec2:CreateTags
        Condition:
          "Null":
            aws:RequestTag/fairlead:allow:
              - "true"
          StringEquals:
            ec2:CreateAction:
              - CreateSnapshots
        Effect: Allow
        Resource: arn:aws:ec2:us-east-1::snapshot/*
      - Action: ec2:DeleteSnapshot
        Condition:
          StringEquals:
            aws:ResourceTag/fairlead:deployment:
              - fairlead
        Effect: Allow
        Resource: arn:aws:ec2:us-east-1::snapshot/*
      - Action: events:PutEvents
        Condition:
          ForAllValues:StringLike:
            events:source:
              - fairlead
        Effect: Allow
        Resource: arn:aws:events:us-east-1:123456789012:event-bus/default
      - Action: sqs:SendMessage
        Effect: Allow
        Resource: arn:aws:sqs:us-east-1:123456789012:fairlead-dead-letters
      - Action: iam:CreateServiceLinkedRole
        Condition:
          StringEquals:
            iam:AWSServiceName:
              - elasticloadbalancing.amazonaws.com
        Effect: Allow
        Resource: '*'
      - Action:
          - logs:CreateLogStream
          - logs:PutLogEvents
        Effect: Allow
        Resource: arn:aws:logs:us-east-1:123456789012:log-group:/aws/lambda/fairlead-reconcile:*
      - Action: sts:AssumeRole
        Condition:
          StringEquals:
            sts:RoleSessionName:
              - fairlead-read
              - fairlead-write
        Effect: Allow
        Resource: arn:aws:iam::222233334444:role/fairlead-dns
    indirect:
      ec2:DescribeAccountAttributes: ELB reads these as the caller when it registers a node or creates a balancer
      ec2:DescribeAddresses: ELB reads these as the caller when it creates a balancer
      ec2:DescribeClassicLinkInstances: ELB reads this as the caller when it reports on or changes a Classic balancer's nodes
      ec2:DescribeInternetGateways: ELB reads these as the caller when it registers a node or creates a balancer
      ec2:DescribeVpcClassicLink: ELB reads these as the caller when it registers a node or creates a balancer
      ec2:GetSecurityGroupsForVpc: ELB reads these as the caller when it creates a balancer
      iam:CreateServiceLinkedRole: An account's first balancer creates ELB's service-linked role, and only that one is allowed
      logs:CreateLogStream: Lambda writes the function's own log group as the function
      logs:PutLogEvents: Lambda writes the function's own log group as the function
      sqs:SendMessage: Lambda sends a failed or expired event to the dead-letter queue as the function
  register:
    statements:
      - Action: ssm:GetParameters
        Effect: Allow
        Resource:
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/clusters/*
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/approved/*
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/accepted/*
          - arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/ledger/*
      - Action: ssm:GetParametersByPath
        Effect: Allow
        Resource: arn:aws:ssm:us-east-1:123456789012:parameter/fairlead/accepted
      - Action: dynamodb:BatchGetItem
        Effect: Allow
        Resource: arn:aws:dynamodb:us-east-1:123456789012:table/fairlead
      - Action: dynamodb:PutItem
        Condition:
          ForAllValues:StringLike:
            dynamodb:LeadingKeys:
              - nodes#*
              - notes#register#*
        Effect: Allow
        Resource: arn:aws:dynamodb:us-east-1:123456789012:table/fairlead
      - Action:
          - autoscaling:DescribeAutoScalingGroups
          - autoscaling:DescribeLifecycleHooks
          - autoscaling:DescribeWarmPool
          - ec2:DescribeAccountAttributes
          - ec2:DescribeClassicLinkInstances
          - ec2:DescribeInstances
          - ec2:DescribeInternetGateways
          - ec2:DescribeSecurityGroups
          - ec2:DescribeSubnets
          - ec2:DescribeVpcClassicLink
          - ec2:DescribeVpcs
          - elasticloadbalancing:DescribeInstanceHealth
          - elasticloadbalancing:DescribeLoadBalancers
          - elasticloadbalancing:DescribeTags
          - elasticloadbalancing:DescribeTargetGroups
          - elasticloadbalancing:DescribeTargetHealth
        Effect: Allow
        Resource: '*'
      - Action:
          - elasticloadbalancing:DeregisterTargets
          - elasticloadbalancing:RegisterTargets
        Condition:
          StringEquals:
            aws:ResourceTag/fairlead:deployment:
              - fairlead
        Effect: Allow
        Resource:
          - arn:aws:elasticloadbalancing:us-east-1:123456789012:*
          - arn:aws:ec2:us-east-1:123456789012:security-group/*
      - Action:
          - autoscaling:CompleteLifecycleAction
          - elasticloadbalancing:DeregisterInstancesFromLoadBalancer
          - elasticloadbalancing:DeregisterTargets
          - elasticloadbalancing:RegisterInstancesWithLoadBalancer
          - elasticloadbalancing:RegisterTargets
        Condition:
          StringEquals:
            aws:ResourceTag/fairlead:allow:
              - fairlead
        Effect: Allow
        Resource:
          - arn:aws:elasticloadbalancing:us-east-1:123456789012:*
          - arn:aws:ec2:us-east-1:123456789012:security-group/*
          - arn:aws:autoscaling:us-east-1:123456789012:autoScalingGroup:*
      - Action: sqs:SendMessage
        Effect: Allow
        Resource: arn:aws:sqs:us-east-1:123456789012:fairlead-dead-letters
      - Action:
          - logs:CreateLogStream
          - logs:PutLogEvents
        Effect: Allow
        Resource: arn:aws:logs:us-east-1:123456789012:log-group:/aws/lambda/fairlead-register:*
    indirect:
      ec2:DescribeAccountAttributes: ELB reads these as the caller when it registers a node or creates a balancer
      ec2:DescribeClassicLinkInstances: ELB reads this as the caller when it reports on or changes a Classic balancer's nodes
      ec2:DescribeInternetGateways: ELB reads these as the caller when it registers a node or creates a balancer
      ec2:DescribeSecurityGroups: ELB reads these as the caller when it registers a node or describes a Classic balancer
      ec2:DescribeSubnets: ELB reads these as the caller when it registers a node or describes a Classic balancer
      ec2:DescribeVpcClassicLink: ELB reads these as the caller when it registers a node or creates a balancer
      ec2:DescribeVpcs: ELB reads these as the caller when it registers a node or describes a Classic balancer
      logs:CreateLogStream: Lambda writes the function's own log group as the function
      logs:PutLogEvents: Lambda writes the function's own log group as the function
      sqs:SendMessage: Lambda sends a failed or expired event to the dead-letter queue as the function
