AWSTemplateFormatVersion: "2010-09-09"
Description: A throwaway cluster for fairlead selftest. To remove it, run fairlead selftest --cleanup.

Parameters:
  Deployment:
    Type: String
    AllowedPattern: "[A-Za-z0-9-]+"
  EmptyAt:
    Type: String
    Description: When the Auto Scaling group is emptied, in case nobody cleans up.
  Endpoint:
    Type: String
    Default: ""
    AllowedPattern: "[A-Za-z0-9.-]*"
    Description: The balancer's DNS name. The client is made once there is one.
  InstanceType:
    Type: String
    Default: t4g.nano
  Image:
    Type: AWS::SSM::Parameter::Value<AWS::EC2::Image::Id>
    Default: /aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-arm64

Conditions:
  HasEndpoint: {"Fn::Not": [{"Fn::Equals": [{Ref: Endpoint}, ""]}]}

Resources:
  # It has no gateway, so nothing in it can reach or be reached from anywhere else.
  Vpc:
    Type: AWS::EC2::VPC
    Properties:
      CidrBlock: 10.250.0.0/23
      Tags: [{Key: Name, Value: {Ref: "AWS::StackName"}}]
  SubnetA:
    Type: AWS::EC2::Subnet
    Properties:
      VpcId: {Ref: Vpc}
      CidrBlock: 10.250.0.0/24
      AvailabilityZone: {"Fn::Select": [0, {"Fn::GetAZs": ""}]}
  SubnetB:
    Type: AWS::EC2::Subnet
    Properties:
      VpcId: {Ref: Vpc}
      CidrBlock: 10.250.1.0/24
      AvailabilityZone: {"Fn::Select": [1, {"Fn::GetAZs": ""}]}
  SecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      VpcId: {Ref: Vpc}
      GroupDescription: Admits the VPC to the nodes
      SecurityGroupIngress: [{IpProtocol: tcp, FromPort: 6443, ToPort: 6443, CidrIp: 10.250.0.0/23}]

  NodeTemplate:
    Type: AWS::EC2::LaunchTemplate
    Properties:
      LaunchTemplateData:
        ImageId: {Ref: Image}
        InstanceType: {Ref: InstanceType}
        SecurityGroupIds: [{Ref: SecurityGroup}]
        MetadataOptions: {HttpTokens: required}
        UserData:
          Fn::Base64: |
            #!/bin/sh -e
            echo NODE_PROGRAM | base64 -d >/opt/node.py
            openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=selftest -keyout /opt/key.pem -out /opt/certificate.pem
            cat /opt/key.pem /opt/certificate.pem >/opt/node.pem
            systemd-run python3 /opt/node.py "$(cat /var/lib/cloud/data/instance-id)" 0.0.0.0 6443 /opt/node.pem
  Nodes:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      AutoScalingGroupName: {Ref: "AWS::StackName"}
      MinSize: "0"
      MaxSize: "4"
      VPCZoneIdentifier: [{Ref: SubnetA}, {Ref: SubnetB}]
      LaunchTemplate:
        LaunchTemplateId: {Ref: NodeTemplate}
        Version: {"Fn::GetAtt": [NodeTemplate, LatestVersionNumber]}
      Tags:
        - {Key: "fairlead:allow", Value: {Ref: Deployment}, PropagateAtLaunch: false}
        - {Key: "fairlead:selftest", Value: {Ref: Deployment}, PropagateAtLaunch: true}
  EmptyNodes:
    Type: AWS::AutoScaling::ScheduledAction
    Properties:
      AutoScalingGroupName: {Ref: Nodes}
      StartTime: {Ref: EmptyAt}
      MinSize: 0
      MaxSize: 0
      DesiredCapacity: 0

  Client:
    Type: AWS::EC2::Instance
    Condition: HasEndpoint
    Properties:
      ImageId: {Ref: Image}
      InstanceType: {Ref: InstanceType}
      SubnetId: {Ref: SubnetA}
      SecurityGroupIds: [{Ref: SecurityGroup}]
      InstanceInitiatedShutdownBehavior: terminate
      Tags: [{Key: "fairlead:selftest", Value: {Ref: Deployment}}]
      UserData:
        Fn::Base64:
          Fn::Sub: |
            #!/bin/sh -e
            shutdown -h +180
            echo CLIENT_PROGRAM | base64 -d >/opt/client.py
            systemd-run sh -c 'exec python3 /opt/client.py ${Endpoint} 6443 >/dev/console'

Outputs:
  Vpc:
    Value: {Ref: Vpc}
  Client:
    Condition: HasEndpoint
    Value: {Ref: Client}
