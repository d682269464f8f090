"""Prints a SAM template as the CloudFormation JSON that it becomes on deployment."""

import json
import sys

from samtranslator.model.exceptions import InvalidDocumentException
from samtranslator.translator.transform import transform
from samtranslator.yaml_helper import yaml_parse

with open(sys.argv[1], encoding="utf-8") as source:
    # Through JSON, so that YAML's aliases become copies, as the SAM CLI makes them.
    template = json.loads(json.dumps(yaml_parse(source.read())))

for resource in template["Resources"].values():
    if resource["Type"] == "AWS::Serverless::Function":
        resource["Properties"]["CodeUri"] = "s3://artifacts/bootstrap.zip"

try:
    json.dump(transform(template, {}, None), sys.stdout)
except InvalidDocumentException as error:
    sys.exit("\n".join(cause.message for cause in error.causes))
