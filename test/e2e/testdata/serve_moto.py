"""Runs moto's server, with five things that AWS does and moto does not."""
import json

from moto.awslambda.models import LambdaFunction
from moto.cloudformation import parsing
from moto.cloudformation.responses import CloudFormationResponse
from moto.core.responses import ActionResult
from moto.iam.models import Role, iam_backends
from moto.server import main
from moto.ssm.models import Document

clean_json, create_role = parsing.clean_json, Role.create_from_cloudformation_json
create_document = Document.create_from_cloudformation_json
init_function, function_configuration = LambdaFunction.__init__, LambdaFunction.get_configuration


def without_no_value(value, resources):
    """AWS::NoValue takes an item out of its list. moto leaves a null there."""
    cleaned = clean_json(value, resources)
    return [item for item in cleaned if item is not None] if isinstance(cleaned, list) else cleaned


def with_managed_policies(name, resource, account_id, *args, **kwargs):
    """A role's ManagedPolicyArns are attached. moto ignores them."""
    role = create_role(name, resource, account_id, *args, **kwargs)
    for arn in resource["Properties"].get("ManagedPolicyArns", []):
        if f":{account_id}:" in arn:  # moto has none of AWS's own policies, which the CDK's bootstrap names.
            iam_backends[account_id]["aws"].attach_role_policy(arn, role.name)
    return role


def with_json_content(name, resource, *args, **kwargs):
    """A document's Content may be an object, and its format is JSON by default. moto needs text and a format."""
    properties = resource["Properties"]
    properties = {"DocumentFormat": "JSON", **properties, "Content": json.dumps(properties["Content"])}
    return create_document(name, {**resource, "Properties": properties}, *args, **kwargs)


def update_termination_protection(self):
    """The setting is kept, for DescribeStacks to show. moto lacks this call."""
    stack = self.cloudformation_backend.get_stack(self._get_param("StackName"))
    stack.enable_termination_protection = self._get_bool_param("EnableTerminationProtection")
    return ActionResult({"StackId": stack.stack_id})


def keeping_settings(self, account_id, spec, *args, **kwargs):
    """A function keeps its dead-letter queue and log group. moto drops them, so OpenTofu would plan them again."""
    self.kept_settings = {key: spec[key] for key in ("DeadLetterConfig", "LoggingConfig") if key in spec}
    init_function(self, account_id, spec, *args, **kwargs)


def with_kept_settings(self, *args, **kwargs):
    return {**function_configuration(self, *args, **kwargs), **self.kept_settings}


LambdaFunction.__init__, LambdaFunction.get_configuration = keeping_settings, with_kept_settings
Document.create_from_cloudformation_json = staticmethod(with_json_content)
CloudFormationResponse.update_termination_protection = update_termination_protection
parsing.clean_json, Role.create_from_cloudformation_json = without_no_value, staticmethod(with_managed_policies)
main()
