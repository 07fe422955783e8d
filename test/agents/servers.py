"""The tools of two invented MCP servers, and requests that each need one of them."""

from itertools import product

from script import Json

RECORDS = {
    "crm": ["invoice", "customer", "contract", "shipment", "coupon", "supplier", "warranty", "campaign"],
    "cloud": ["database", "certificate", "firewall", "bucket", "queue", "dashboard", "volume", "domain"],
}
ACTIONS = {
    "get": "Fetch one {} with all its fields.",
    "list": "List every {} that matches a filter.",
    "create": "Create a new {}.",
    "update": "Change the fields of an existing {}.",
    "delete": "Delete a {} for good.",
    "archive": "Archive a {} that is no longer in use.",
    "restore": "Restore a {} from the archive.",
    "share": "Share a {} with a colleague.",
    "export": "Export a {} as a spreadsheet.",
    "audit": "Audit who has touched a {}, and when.",
}


def define(action: str, record: str) -> Json:
    properties = {
        "id": {"type": "string", "description": f"The identifier of the {record}, as the console shows it"},
        "fields": {"type": "array", "items": {"type": "string"}, "description": "The fields to include in the answer"},
        "region": {"type": "string", "enum": ["americas", "europe", "pacific"], "description": "Where it is stored"},
        "reason": {"type": "string", "description": "A note for whoever reviews this operation afterwards"},
    }
    schema = {"type": "object", "properties": properties, "required": ["id"]}
    return {"name": f"{action}_{record}", "description": ACTIONS[action].format(record), "inputSchema": schema}


SERVERS = {server: [define(*pair) for pair in product(ACTIONS, records)] for server, records in RECORDS.items()}
TOOL_NAMES = [tool["name"] for tools in SERVERS.values() for tool in tools]

# Each prompt has the tool that answers it.
REQUESTS = {
    "Restore the coupon from last spring": "restore_coupon",
    "Who touched the firewall yesterday?": "audit_firewall",
    "I need shipment 12 as a spreadsheet": "export_shipment",
    "Share the sales dashboard with Ana": "share_dashboard",
    "Get rid of the old queue": "delete_queue",
    "Which warranties do we have?": "list_warranty",
    "Add a new supplier called Birch": "create_supplier",
    "Archive the summer campaign": "archive_campaign",
    "Change the owner of our domain": "update_domain",
    "Show me contract 31": "get_contract",
}

# Agents put these notes into their requests. They speak of other tools than the requests need.
PROJECT_NOTES = """# Billing service

Before a release, export the database and audit each certificate and bucket.
Never delete a customer or a volume. Create a bucket for every customer, and list the certificates that expire.
To update the database, first restore its volume, then archive the old bucket and share it with the customer.
"""
