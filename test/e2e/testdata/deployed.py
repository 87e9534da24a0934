"""Prints what the stack left in the account."""
import os

import boto3

client = boto3.Session(region_name=os.environ["AWS_REGION"]).client

for f in sorted(client("lambda").list_functions()["Functions"], key=lambda f: f["FunctionName"]):
    code = "with code" if f["CodeSize"] > 1e6 else "empty"
    deployment = f["Environment"]["Variables"]["FAIRLEAD_DEPLOYMENT"]
    print(f"function {f['FunctionName']} {f['Runtime']} for {deployment}, {code}")
for name in client("dynamodb").list_tables()["TableNames"]:
    keys = client("dynamodb").describe_table(TableName=name)["Table"]["KeySchema"]
    print("table", name, "keyed by", *(key["AttributeName"] for key in keys))
print(len(client("events").list_rules()["Rules"]), "rules")
print(sum("Fairlead" in p["PolicyName"] for p in client("iam").list_policies(Scope="Local")["Policies"]), "policies")
