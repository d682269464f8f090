AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: a2agate - an A2A agent with a signed card, authorized skills and private tasks

Parameters:
  AdminUsername:
    Type: String
    Default: admin
    Description: The first administrator, who sponsors the sample agent
    AllowedPattern: "[a-z0-9][a-z0-9._-]{0,63}"
    ConstraintDescription: must be up to 64 lower-case letters, digits, dots, hyphens and underscores
  AdminEmail:
    Type: String
    Default: ""
    Description: Where the administrator's invitation and notices go. If empty, set their password with the AWS CLI
    AllowedPattern: '([^@\s]+@[^@\s]+)?'
    ConstraintDescription: must be an email address, or empty
  AlarmEmail:
    Type: String
    Default: ""
    Description: Where alarms go
    AllowedPattern: '([^@\s]+@[^@\s]+)?'
    ConstraintDescription: must be an email address, or empty
  UserPool:
    Type: String
    Default: create
    AllowedValues: [create, none]
    Description: Whether to create a Cognito pool. Choose none when gate.yaml lists issuers
  DomainName:
    Type: String
    Default: ""
    Description: A domain to serve the API at, such as agents.example.com
    AllowedPattern: '([a-z0-9-]+(\.[a-z0-9-]+)+)?'
    ConstraintDescription: must be a host name in lower case, or empty
  HostedZoneId:
    Type: String
    Default: ""
    Description: The Route 53 zone of DomainName, if the stack is to make its record
    AllowedPattern: "(Z[A-Z0-9]+)?"
    ConstraintDescription: must be the id of a hosted zone, or empty
  CertificateArn:
    Type: String
    Default: ""
    Description: A certificate for DomainName, in this region. If empty, the stack gets one through HostedZoneId
    AllowedPattern: "(arn:[a-z-]+:acm:[a-z0-9-]+:[0-9]{12}:certificate/[a-z0-9-]+)?"
    ConstraintDescription: must be the ARN of a certificate in ACM, or empty
  PublicUrl:
    Type: String
    Default: ""
    Description: The base URL that callers use, if a proxy of your own stands before the API
    AllowedPattern: "(https://[A-Za-z0-9.:-]+(/[A-Za-z0-9._~-]+)*)?"
    ConstraintDescription: must be an https URL with no slash at the end, or empty
  RequestsPerSecond:
    Type: Number
    Default: 500
    MinValue: 1
    Description: The steady rate, over all callers, above which a route answers 429
  RequestBurst:
    Type: Number
    Default: 1000
    MinValue: 1
    Description: How many requests may come at once beyond that rate
  SigningKeyArn:
    Type: String
    Default: ""
    Description: A KMS key (ECC_NIST_P256) that signs in place of the stack's own
    AllowedPattern: "(arn:[a-z-]+:kms:[a-z0-9-]+:[0-9]{12}:key/[A-Za-z0-9-]+)?"
    ConstraintDescription: must be the ARN of a KMS key, not of an alias, or empty
  OtherKeyArns:
    Type: String
    Default: ""
    Description: KMS keys that are published and do not sign, such as the previous or the next
    AllowedPattern: "(arn:[a-z-]+:kms:[a-z0-9-]+:[0-9]{12}:key/[A-Za-z0-9-]+(,arn:[a-z-]+:kms:[a-z0-9-]+:[0-9]{12}:key/[A-Za-z0-9-]+)*)?"
    ConstraintDescription: must be ARNs of KMS keys with commas and no spaces between them, or empty
  UpstreamSecretArns:
    Type: String
    Default: ""
    Description: The secrets in Secrets Manager that gate.yaml names
    AllowedPattern: '(arn:[a-z-]+:secretsmanager:[^,\s]+(,arn:[a-z-]+:secretsmanager:[^,\s]+)*)?'
    ConstraintDescription: must be ARNs of secrets with commas and no spaces between them, or empty
  UpstreamArns:
    Type: String
    Default: ""
    Description: The functions, APIs and AgentCore runtimes that are called with SigV4
    AllowedPattern: '(arn:[a-z-]+:(lambda|execute-api|bedrock-agentcore):[^,\s]+(,arn:[a-z-]+:(lambda|execute-api|bedrock-agentcore):[^,\s]+)*)?'
    ConstraintDescription: must be ARNs of lambda, execute-api or bedrock-agentcore with commas and no spaces between them, or empty
  SubnetIds:
    Type: String
    Default: ""
    Description: Subnets from which card and rpc reach a private upstream. They need a route to AWS's services and the issuers
    AllowedPattern: "(subnet-[0-9a-f]+(,subnet-[0-9a-f]+)*)?"
    ConstraintDescription: must be subnet ids with commas and no spaces between them, or empty
  SecurityGroupIds:
    Type: String
    Default: ""
    Description: The security groups of card and rpc in those subnets
    AllowedPattern: "(sg-[0-9a-f]+(,sg-[0-9a-f]+)*)?"
    ConstraintDescription: must be security group ids with commas and no spaces between them, or empty
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653]
    Description: How long the functions' logs are kept
  Architecture:
    Type: String
    Default: arm64
    AllowedValues: [arm64, x86_64]
    Description: Leave this at arm64. The other value is for sam local invoke

Rules:
  DeploysWhatWasBuilt:
    Assertions:
      - Assert: !Equals [!Ref Architecture, arm64]
        AssertDescription: sam build makes arm64 binaries, so Architecture must be arm64
  SubnetsHaveSecurityGroups:
    RuleCondition: !Not [!Equals [!Ref SubnetIds, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref SecurityGroupIds, ""]]
        AssertDescription: SubnetIds needs SecurityGroupIds
  DomainHasCertificate:
    RuleCondition: !Not [!Equals [!Ref DomainName, ""]]
    Assertions:
      - Assert: !Or [!Not [!Equals [!Ref CertificateArn, ""]], !Not [!Equals [!Ref HostedZoneId, ""]]]
        AssertDescription: DomainName needs CertificateArn, HostedZoneId or both

Conditions:
  HasPool: !Equals [!Ref UserPool, create]
  HasAdminEmail: !Not [!Equals [!Ref AdminEmail, ""]]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  HasDomain: !Not [!Equals [!Ref DomainName, ""]]
  MakesRecord: !And [!Condition HasDomain, !Not [!Equals [!Ref HostedZoneId, ""]]]
  MakesCertificate: !And [!Condition HasDomain, !Equals [!Ref CertificateArn, ""]]
  HasPublicUrl: !Not [!Equals [!Ref PublicUrl, ""]]
  SignsWithOtherKey: !Not [!Equals [!Ref SigningKeyArn, ""]]
  PublishesOtherKeys: !Not [!Equals [!Ref OtherKeyArns, ""]]
  ReadsSecrets: !Not [!Equals [!Ref UpstreamSecretArns, ""]]
  SignsForUpstreams: !Not [!Equals [!Ref UpstreamArns, ""]]
  InVpc: !And [!Not [!Equals [!Ref SubnetIds, ""]], !Not [!Equals [!Ref SecurityGroupIds, ""]]]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    MemorySize: 256
    Timeout: 15
    Environment:
      Variables:
        PUBLIC_URL: &baseUrl !If
          - HasPublicUrl
          - !Ref PublicUrl
          - !If
            - HasDomain
            - !Sub https://${DomainName}
            - !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}/live
        STACK_NAME: !Ref AWS::StackName
        ADMIN_USERNAME: !Ref AdminUsername
        COGNITO_ISSUER: !If [HasPool, !GetAtt Pool.ProviderURL, ""]
        COGNITO_PERSON_CLIENT: !If [HasPool, !Ref PersonClient, ""]
        COGNITO_MACHINE_CLIENT: !If [HasPool, !Ref MachineClient, ""]
        COGNITO_SCOPE_PREFIX: !If [HasPool, !Sub "${Scopes}/", ""]

Resources:
  # ---- The API. Only a definition body can ask for response streaming.

  # The functions and the people's client refer to the API for its URL. So the API
  # spells out each function's ARN from its name: a reference would be a cycle.
  Api:
    Type: AWS::Serverless::Api
    Properties:
      Name: !Ref AWS::StackName
      StageName: live
      EndpointConfiguration: {Type: REGIONAL}
      OpenApiVersion: 3.0.1
      MethodSettings:
        - ResourcePath: /*
          HttpMethod: "*"
          ThrottlingRateLimit: !Ref RequestsPerSecond
          ThrottlingBurstLimit: !Ref RequestBurst
      DefinitionBody:
        openapi: 3.0.1
        info: {title: !Ref AWS::StackName, version: "1"}
        # Bodies arrive as base64, so 4 MiB of any content fits in a Lambda event.
        x-amazon-apigateway-binary-media-types: ["*/*"]
        x-amazon-apigateway-gateway-responses:
          MISSING_AUTHENTICATION_TOKEN:
            statusCode: "404"
            responseTemplates: {application/json: '{"message":"Not found"}'}
          THROTTLED:
            statusCode: "429"
            responseParameters: {gatewayresponse.header.Retry-After: "'1'"}
            responseTemplates: {application/json: '{"message":"Too many requests"}'}
        paths:
          /.well-known/agent-card.json:
            x-amazon-apigateway-any-method: &card
              responses: {default: {description: The function's answer}}
              x-amazon-apigateway-integration:
                type: aws_proxy
                httpMethod: POST
                uri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-card/invocations
          /.well-known/agent.json:
            x-amazon-apigateway-any-method: *card
          /agents/{id}/.well-known/agent-card.json:
            parameters: [&id {name: id, in: path, required: true, schema: {type: string}}]
            x-amazon-apigateway-any-method: *card
          /agents/{id}/.well-known/agent.json:
            parameters: [*id]
            x-amazon-apigateway-any-method: *card
          /a2a:
            x-amazon-apigateway-any-method: &rpc
              responses: {default: {description: The function's answer}}
              x-amazon-apigateway-integration:
                type: aws_proxy
                httpMethod: POST
                responseTransferMode: STREAM
                timeoutInMillis: 900000
                uri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2021-11-15/functions/arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-rpc/response-streaming-invocations
          /rest/{proxy+}:
            parameters: [&proxy {name: proxy, in: path, required: true, schema: {type: string}}]
            x-amazon-apigateway-any-method: *rpc
          /a2a/{proxy+}:
            parameters: [*proxy]
            x-amazon-apigateway-any-method: *rpc
          /agents/{id}/a2a/{proxy+}:
            parameters: [*id, *proxy]
            x-amazon-apigateway-any-method: *rpc
          /agents/{id}/a2a:
            parameters: [*id]
            x-amazon-apigateway-any-method: *rpc
          /agents/{id}/rest/{proxy+}:
            parameters: [*id, *proxy]
            x-amazon-apigateway-any-method: *rpc
          /.well-known/jwks.json:
            x-amazon-apigateway-any-method:
              responses: {default: {description: The function's answer}}
              x-amazon-apigateway-integration:
                type: aws_proxy
                httpMethod: POST
                uri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-jwks/invocations
          /iam/{proxy+}:
            parameters: [*proxy]
            x-amazon-apigateway-any-method: &iam
              responses: {default: {description: The function's answer}}
              x-amazon-apigateway-integration:
                type: aws_proxy
                httpMethod: POST
                uri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-iam/invocations
          /console:
            x-amazon-apigateway-any-method: *iam
          /console/{proxy+}:
            parameters: [*proxy]
            x-amazon-apigateway-any-method: *iam
          # On a route that it does not know, API Gateway takes a bearer token for a
          # broken AWS signature and answers 403. The card function says 404.
          /:
            x-amazon-apigateway-any-method: *card
          /{proxy+}:
            parameters: [*proxy]
            x-amazon-apigateway-any-method: *card

  # ---- The custom domain, if there is one.

  Certificate:
    Type: AWS::CertificateManager::Certificate
    Condition: MakesCertificate
    Properties:
      DomainName: !Ref DomainName
      ValidationMethod: DNS
      DomainValidationOptions: [{DomainName: !Ref DomainName, HostedZoneId: !Ref HostedZoneId}]

  Domain:
    Type: AWS::ApiGateway::DomainName
    Condition: HasDomain
    Properties:
      DomainName: !Ref DomainName
      EndpointConfiguration: {Types: [REGIONAL]}
      RegionalCertificateArn: !If [MakesCertificate, !Ref Certificate, !Ref CertificateArn]
      SecurityPolicy: TLS_1_2

  DomainMapping:
    Type: AWS::ApiGateway::BasePathMapping
    Condition: HasDomain
    Properties: {DomainName: !Ref Domain, RestApiId: !Ref Api, Stage: !Ref Api.Stage}

  DomainRecord:
    Type: AWS::Route53::RecordSet
    Condition: MakesRecord
    Properties:
      HostedZoneId: !Ref HostedZoneId
      Name: !Ref DomainName
      Type: A
      AliasTarget: {DNSName: !GetAtt Domain.RegionalDomainName, HostedZoneId: !GetAtt Domain.RegionalHostedZoneId}

  # ---- card

  CardFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-card
      Description: Serves signed agent cards
      CodeUri: .
      Role: !GetAtt CardRole.Arn
      LoggingConfig: {LogGroup: !Ref CardLogs}
      VpcConfig: &vpc !If
        - InVpc
        - SubnetIds: !Split [",", !Ref SubnetIds]
          SecurityGroupIds: !Split [",", !Ref SecurityGroupIds]
        - !Ref AWS::NoValue
      Environment:
        Variables:
          SIGNING_KEY_ID: &signingKey !If [SignsWithOtherKey, !Ref SigningKeyArn, !GetAtt SigningKey.Arn]
          TABLE_NAME: !Ref Table

  CardLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /a2agate/${AWS::StackName}/card
      RetentionInDays: !Ref LogRetentionDays

  CardRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: &assumedByLambda
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: card
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt CardLogs.Arn
              - &readSecrets !If
                - ReadsSecrets
                - Effect: Allow
                  Action: secretsmanager:GetSecretValue
                  Resource: !Split [",", !Ref UpstreamSecretArns]
                - !Ref AWS::NoValue
              - !If
                - SignsForUpstreams
                - Effect: Allow
                  Action: [lambda:InvokeFunctionUrl, lambda:InvokeFunction, execute-api:Invoke, bedrock-agentcore:GetAgentCard]
                  Resource: !Split [",", !Ref UpstreamArns]
                - !Ref AWS::NoValue
              # Lambda manages network interfaces with the function's role. The
              # function's own code, which the condition singles out, must not.
              - &joinVpc !If
                - InVpc
                - Effect: Allow
                  Action: [ec2:CreateNetworkInterface, ec2:DescribeNetworkInterfaces, ec2:DescribeSubnets,
                    ec2:DeleteNetworkInterface, ec2:AssignPrivateIpAddresses, ec2:UnassignPrivateIpAddresses]
                  Resource: "*"
                  Condition:
                    "Null": {lambda:SourceFunctionArn: "true"}
                - !Ref AWS::NoValue
              - &sign
                Effect: Allow
                Action: [kms:Sign, kms:GetPublicKey]
                Resource: *signingKey
              # A suspended agent gets no card.
              - Effect: Allow
                Action: dynamodb:BatchGetItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["iam#*"]}

  CardPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref CardFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  # ---- jwks

  JwksFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-jwks
      Description: Serves the public keys
      CodeUri: .
      Role: !GetAtt JwksRole.Arn
      LoggingConfig: {LogGroup: !Ref JwksLogs}
      Environment:
        Variables:
          SIGNING_KEY_ID: *signingKey
          OTHER_KEY_IDS: !Ref OtherKeyArns

  JwksLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /a2agate/${AWS::StackName}/jwks
      RetentionInDays: !Ref LogRetentionDays

  JwksRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *assumedByLambda
      Policies:
        - PolicyName: jwks
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt JwksLogs.Arn
              - Effect: Allow
                Action: kms:GetPublicKey
                Resource: *signingKey
              - !If
                - PublishesOtherKeys
                - Effect: Allow
                  Action: kms:GetPublicKey
                  Resource: !Split [",", !Ref OtherKeyArns]
                - !Ref AWS::NoValue

  JwksPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref JwksFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  # ---- iam

  IamFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-iam
      Description: Manages agents, keys, delegations and confirmations, and serves the console
      CodeUri: .
      Role: !GetAtt IamRole.Arn
      LoggingConfig: {LogGroup: !Ref IamLogs}
      # As long as API Gateway waits for a reply that is not streamed.
      Timeout: 29
      Environment:
        Variables:
          SIGNING_KEY_ID: *signingKey
          TABLE_NAME: !Ref Table
          NOTICE_TOPIC_ARN: !Ref Notices

  IamLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /a2agate/${AWS::StackName}/iam
      RetentionInDays: !Ref LogRetentionDays

  IamRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *assumedByLambda
      Policies:
        - PolicyName: iam
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt IamLogs.Arn
              - *sign
              # It reads what people are asked and what was done for them, and no task.
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query]
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["iam#*", "run#asks#*", "run#activity#*"]}
              - Effect: Allow
                Action: [dynamodb:Query, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: [!GetAtt Table.Arn, !Sub "${Table.Arn}/index/listing"]
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["iam#*"]}
              - &notify
                Effect: Allow
                Action: sns:Publish
                Resource: !Ref Notices

  IamPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref IamFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  # ---- rpc

  RpcFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-rpc
      Description: Answers A2A requests
      CodeUri: .
      Role: !GetAtt RpcRole.Arn
      LoggingConfig: {LogGroup: !Ref RpcLogs}
      VpcConfig: *vpc
      MemorySize: 1024
      Timeout: 900
      Environment:
        Variables:
          TABLE_NAME: !Ref Table
          BUCKET_NAME: !Ref Bucket
          QUEUE_URL: !Ref Queue
          NOTICE_TOPIC_ARN: !Ref Notices

  RpcLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /a2agate/${AWS::StackName}/rpc
      RetentionInDays: !Ref LogRetentionDays

  RpcRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *assumedByLambda
      ManagedPolicyArns: [!Ref RunTasksPolicy]
      Policies:
        - PolicyName: rpc
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt RpcLogs.Arn
              - !If
                - SignsForUpstreams
                - Effect: Allow
                  Action: [lambda:InvokeFunctionUrl, lambda:InvokeFunction, execute-api:Invoke,
                    bedrock-agentcore:GetAgentCard, bedrock-agentcore:InvokeAgentRuntime]
                  Resource: !Split [",", !Ref UpstreamArns]
                - !Ref AWS::NoValue
              - *joinVpc

  RpcPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref RpcFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  # ---- worker

  WorkerFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile}
    Properties:
      Description: Runs background tasks and delivers push notifications
      CodeUri: .
      Role: !GetAtt WorkerRole.Arn
      LoggingConfig: {LogGroup: !Ref WorkerLogs}
      MemorySize: 1024
      Timeout: 900
      # Lease checks and push retries go back to the worker's own queue. Lambda
      # would take that for a runaway loop and drop the chain after 16 messages.
      RecursiveLoop: Allow
      Environment:
        Variables:
          TABLE_NAME: !Ref Table
          BUCKET_NAME: !Ref Bucket
          QUEUE_URL: !Ref Queue
          NOTICE_TOPIC_ARN: !Ref Notices
      Events:
        Work:
          Type: SQS
          Properties:
            Queue: !GetAtt Queue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]

  WorkerLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /a2agate/${AWS::StackName}/worker
      RetentionInDays: !Ref LogRetentionDays

  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *assumedByLambda
      ManagedPolicyArns: [!Ref RunTasksPolicy]
      Policies:
        - PolicyName: worker
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt WorkerLogs.Arn
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:ChangeMessageVisibility, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt Queue.Arn

  # Skills run inside rpc and worker, so this is all that a skill can do: no
  # signing, and no writing outside the run# partitions.
  RunTasksPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
            Resource: [!GetAtt Table.Arn, !Sub "${Table.Arn}/index/listing"]
            Condition:
              ForAllValues:StringLike: {dynamodb:LeadingKeys: ["run#*"]}
          # One batch may name both kinds of item, so one statement must allow both.
          - Effect: Allow
            Action: dynamodb:BatchGetItem
            Resource: !GetAtt Table.Arn
            Condition:
              ForAllValues:StringLike: {dynamodb:LeadingKeys: ["run#*", "iam#*"]}
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:PutObjectTagging]
            Resource: !Sub ${Bucket.Arn}/*
          # Without this, S3 answers 403 for a missing object.
          - Effect: Allow
            Action: s3:ListBucket
            Resource: !GetAtt Bucket.Arn
          - Effect: Allow
            Action: sqs:SendMessage
            Resource: !GetAtt Queue.Arn
          - *notify
          - *readSecrets

  # ---- State. What is retained outlives the stack, unless its creation fails.

  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
        - {AttributeName: ipk, AttributeType: S}
        - {AttributeName: isk, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      GlobalSecondaryIndexes:
        - IndexName: listing
          KeySchema:
            - {AttributeName: ipk, KeyType: HASH}
            - {AttributeName: isk, KeyType: RANGE}
          Projection: {ProjectionType: INCLUDE, NonKeyAttributes: [sum, fmt, ttl]}
      TimeToLiveSpecification: {AttributeName: ttl, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}

  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      OwnershipControls:
        Rules: [ObjectOwnership: BucketOwnerEnforced]
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      # An object is tagged with the shortest of these lives that covers its task's.
      LifecycleConfiguration:
        Rules:
          - Id: days-1
            Status: Enabled
            TagFilters: [{Key: days, Value: "1"}]
            ExpirationInDays: 1
          - Id: days-8
            Status: Enabled
            TagFilters: [{Key: days, Value: "8"}]
            ExpirationInDays: 8
          - Id: days-32
            Status: Enabled
            TagFilters: [{Key: days, Value: "32"}]
            ExpirationInDays: 32
          - Id: days-366
            Status: Enabled
            TagFilters: [{Key: days, Value: "366"}]
            ExpirationInDays: 366

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition:
              Bool: {aws:SecureTransport: "false"}

  Queue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      # Longer than the worker may run. It asks for a failed message sooner.
      VisibilityTimeout: 960
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 5}

  DeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  SigningKey:
    Type: AWS::KMS::Key
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: !Sub Signs the agent cards and delegation tokens of ${AWS::StackName}
      KeySpec: ECC_NIST_P256
      KeyUsage: SIGN_VERIFY
      KeyPolicy:
        Version: "2012-10-17"
        Statement:
          - Sid: LeaveItToIamPolicies
            Effect: Allow
            Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:root"}
            Action: kms:*
            Resource: "*"

  # ---- Notices that an agent waits for a person.

  Notices:
    Type: AWS::SNS::Topic

  # Without the filter, a subscriber gets everybody's notices.
  AdminNotices:
    Type: AWS::SNS::Subscription
    Condition: HasAdminEmail
    Properties:
      TopicArn: !Ref Notices
      Protocol: email
      Endpoint: !Ref AdminEmail
      FilterPolicy: {person: [!Ref AdminUsername]}

  # ---- Alarms and the dashboard.

  Alarms:
    Type: AWS::SNS::Topic

  AlarmsByEmail:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties: {TopicArn: !Ref Alarms, Protocol: email, Endpoint: !Ref AlarmEmail}

  ServerErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub The API answered 5xx five times in five minutes. See the logs in /a2agate/${AWS::StackName}/
      Namespace: AWS/ApiGateway
      MetricName: 5XXError
      Dimensions: [{Name: ApiName, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Threshold: 5
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Background work failed five times, and is in the dead-letter queue. The worker's log says why
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadLetters.QueueName}]
      Statistic: Maximum
      Threshold: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  SigningFailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: KMS did not sign a card or a delegation token. The logs of card and iam say why
      Namespace: a2agate
      MetricName: SigningFailures
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Threshold: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "alarm", "width": 24, "height": 2, "properties": {"title": "Alarms",
            "alarms": ["${ServerErrorsAlarm.Arn}", "${DeadLettersAlarm.Arn}", "${SigningFailuresAlarm.Arn}"]}},
          {"type": "metric", "width": 8, "properties": {"title": "Decisions", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["a2agate", "Allowed", "Stack", "${AWS::StackName}"],
            ["a2agate", "Refused", "Stack", "${AWS::StackName}"],
            ["a2agate", "RateLimited", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "By agent", "region": "${AWS::Region}", "metrics": [
            [{"id": "agents", "expression": "SEARCH('{a2agate,Stack,Agent} Stack=\"${AWS::StackName}\" NOT MetricName=\"Latency\"', 'Sum', 300)"}]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Latency", "region": "${AWS::Region}", "metrics": [
            ["a2agate", "Latency", "Stack", "${AWS::StackName}", {"stat": "p50"}],
            ["a2agate", "Latency", "Stack", "${AWS::StackName}", {"stat": "p99"}]]}},
          {"type": "metric", "width": 8, "properties": {"title": "API", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["AWS/ApiGateway", "Count", "ApiName", "${AWS::StackName}"],
            ["AWS/ApiGateway", "4XXError", "ApiName", "${AWS::StackName}"],
            ["AWS/ApiGateway", "5XXError", "ApiName", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Failures", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["a2agate", "Errors", "Stack", "${AWS::StackName}"],
            ["a2agate", "SigningFailures", "Stack", "${AWS::StackName}"],
            ["AWS/Lambda", "Throttles", "FunctionName", "${RpcFunction}", {"label": "rpc throttled"}],
            ["AWS/Lambda", "Errors", "FunctionName", "${WorkerFunction}", {"label": "worker stopped"}]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Background work", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${Queue.QueueName}", {"label": "waiting"}],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeadLetters.QueueName}", {"label": "dead letters"}]]}}
        ]}

  # ---- The user pool, for a gate.yaml that lists no issuer.

  # A person is their user name, which only an administrator chooses and nobody
  # can change. There are no aliases to sign in by.
  Pool:
    Type: AWS::Cognito::UserPool
    Condition: HasPool
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      UserPoolName: !Ref AWS::StackName
      UserPoolTier: ESSENTIALS
      UsernameConfiguration: {CaseSensitive: false}
      AdminCreateUserConfig:
        AllowAdminCreateUserOnly: true
        InviteMessageTemplate:
          EmailSubject: !Sub Your sign-in for ${AWS::StackName}
          EmailMessage: "User name: {username}<br>Temporary password: {####}<br>It works for 7 days."
      AccountRecoverySetting:
        RecoveryMechanisms: [{Name: verified_email, Priority: 1}]
      Policies:
        PasswordPolicy: {MinimumLength: 14, TemporaryPasswordValidityDays: 7}

  # The prefix must be unique in the region, lower case, and free of words such
  # as "aws". The stack's id is all three; its name may be none of them.
  PoolDomain:
    Type: AWS::Cognito::UserPoolDomain
    Condition: HasPool
    Properties:
      UserPoolId: !Ref Pool
      Domain: !Sub ["a2agate-${Id}", Id: !Select [2, !Split [/, !Ref AWS::StackId]]]
      # The older pages ignore prompt=login, so after signing out of the console
      # the next person at that browser would be let straight in.
      ManagedLoginVersion: 2

  # A client with no style has no sign-in page.
  SignInStyle:
    Type: AWS::Cognito::ManagedLoginBranding
    Condition: HasPool
    Properties: {UserPoolId: !Ref Pool, ClientId: !Ref PersonClient, UseCognitoProvidedValues: true}

  # Every scope that gate.yaml names belongs here, and in the clients below.
  Scopes:
    Type: AWS::Cognito::UserPoolResourceServer
    Condition: HasPool
    Properties:
      UserPoolId: !Ref Pool
      Identifier: a2agate
      Name: a2agate
      Scopes:
        - {ScopeName: triage, ScopeDescription: Use the triage agent}
        - {ScopeName: tickets, ScopeDescription: Escalate tickets}

  PersonClient:
    Type: AWS::Cognito::UserPoolClient
    Condition: HasPool
    Properties:
      UserPoolId: !Ref Pool
      ClientName: people
      GenerateSecret: false
      SupportedIdentityProviders: [COGNITO]
      AllowedOAuthFlowsUserPoolClient: true
      AllowedOAuthFlows: [code]
      AllowedOAuthScopes: [openid, !Sub "${Scopes}/triage", !Sub "${Scopes}/tickets"]
      CallbackURLs:
        - http://localhost:8765/callback
        - &consoleUrl !Sub ["${Base}/console", Base: *baseUrl]
      ExplicitAuthFlows: [ALLOW_USER_PASSWORD_AUTH, ALLOW_USER_SRP_AUTH, ALLOW_REFRESH_TOKEN_AUTH]
      PreventUserExistenceErrors: ENABLED
      # With no list, a token could change every attribute, the recovery address too.
      WriteAttributes: [locale]

  MachineClient:
    Type: AWS::Cognito::UserPoolClient
    Condition: HasPool
    Properties:
      UserPoolId: !Ref Pool
      ClientName: machine
      GenerateSecret: true
      AllowedOAuthFlowsUserPoolClient: true
      AllowedOAuthFlows: [client_credentials]
      AllowedOAuthScopes: [!Sub "${Scopes}/triage", !Sub "${Scopes}/tickets"]
      # With no list, people could sign in through this client.
      ExplicitAuthFlows: [ALLOW_REFRESH_TOKEN_AUTH]

  Admin:
    Type: AWS::Cognito::UserPoolUser
    Condition: HasPool
    Properties:
      UserPoolId: !Ref Pool
      Username: !Ref AdminUsername
      MessageAction: !If [HasAdminEmail, !Ref AWS::NoValue, SUPPRESS]
      DesiredDeliveryMediums: !If [HasAdminEmail, [EMAIL], !Ref AWS::NoValue]
      UserAttributes: !If
        - HasAdminEmail
        - [{Name: email, Value: !Ref AdminEmail}, {Name: email_verified, Value: "true"}]
        - !Ref AWS::NoValue

  AdminsGroup:
    Type: AWS::Cognito::UserPoolGroup
    Condition: HasPool
    Properties: {UserPoolId: !Ref Pool, GroupName: admins, Description: Administer the stack}

  AdminInAdmins:
    Type: AWS::Cognito::UserPoolUserToGroupAttachment
    Condition: HasPool
    Properties: {UserPoolId: !Ref Pool, Username: !Ref Admin, GroupName: !Ref AdminsGroup}

  SupportGroup:
    Type: AWS::Cognito::UserPoolGroup
    Condition: HasPool
    Properties: {UserPoolId: !Ref Pool, GroupName: support, Description: Use every skill}

  AdminInSupport:
    Type: AWS::Cognito::UserPoolUserToGroupAttachment
    Condition: HasPool
    Properties: {UserPoolId: !Ref Pool, Username: !Ref Admin, GroupName: !Ref SupportGroup}

  OperatorsGroup:
    Type: AWS::Cognito::UserPoolGroup
    Condition: HasPool
    Properties: {UserPoolId: !Ref Pool, GroupName: operators, Description: Reach every task}

  AdminInOperators:
    Type: AWS::Cognito::UserPoolUserToGroupAttachment
    Condition: HasPool
    Properties: {UserPoolId: !Ref Pool, Username: !Ref Admin, GroupName: !Ref OperatorsGroup}

# No output is a secret.
Outputs:
  AgentUrl:
    Description: The root agent. Any other is at agents/ID/ below it
    Value: !Sub ["${Base}/", Base: *baseUrl]
  CardUrl:
    Description: The root agent's card
    Value: !Sub ["${Base}/.well-known/agent-card.json", Base: *baseUrl]
  RpcUrl:
    Description: The root agent's JSON-RPC endpoint
    Value: !Sub ["${Base}/a2a", Base: *baseUrl]
  RestUrl:
    Description: The root agent's HTTP+JSON endpoint
    Value: !Sub ["${Base}/rest", Base: *baseUrl]
  ConsoleUrl:
    Description: Where people confirm requests, and manage their delegations and agents
    Value: *consoleUrl
  IamUrl:
    Description: The API for agents, keys, delegations and confirmations
    Value: !Sub ["${Base}/iam/v1", Base: *baseUrl]
  JwksUrl:
    Description: The keys that verify this stack's cards and delegation tokens
    Value: !Sub ["${Base}/.well-known/jwks.json", Base: *baseUrl]
  TrustedIssuers:
    Description: The issuer and JWKS URL by which others trust this stack
    Value: !Sub ['{"${Base}": "${Base}/.well-known/jwks.json"}', Base: *baseUrl]
  StageUrl:
    Description: Where PublicUrl must lead
    Value: !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}/live
  DomainTarget:
    Condition: HasDomain
    Description: Where the DNS record of DomainName must point
    Value: !GetAtt Domain.RegionalDomainName
  NoticeTopicArn:
    Description: Notices for people. Subscribe with a filter on the attribute person
    Value: !Ref Notices
  AlarmTopicArn:
    Description: Where alarms are published
    Value: !Ref Alarms
  DashboardUrl:
    Description: The stack's dashboard in CloudWatch
    Value: !Sub https://console.aws.amazon.com/cloudwatch/home?region=${AWS::Region}#dashboards:name=${Dashboard}
  StackKeyArn:
    Description: The stack's own signing key
    Value: !GetAtt SigningKey.Arn
  DeadLetterQueueUrl:
    Description: Work that failed five times
    Value: !Ref DeadLetters
  UserPoolId:
    Condition: HasPool
    Description: The Cognito pool
    Value: !Ref Pool
  TokenIssuer:
    Condition: HasPool
    Description: The issuer of callers' tokens
    Value: !GetAtt Pool.ProviderURL
  AuthorizeUrl:
    Condition: HasPool
    Description: Where people sign in
    Value: !Sub https://${PoolDomain}.auth.${AWS::Region}.amazoncognito.com/oauth2/authorize
  TokenUrl:
    Condition: HasPool
    Description: Where clients get tokens
    Value: !Sub https://${PoolDomain}.auth.${AWS::Region}.amazoncognito.com/oauth2/token
  PersonClientId:
    Condition: HasPool
    Description: The OAuth client for people
    Value: !Ref PersonClient
  MachineClientId:
    Condition: HasPool
    Description: The OAuth client for programs
    Value: !Ref MachineClient
