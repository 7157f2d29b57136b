"""The sound worker as a Lambda handler, and two wrong handlers."""

import pymysql
from sound import Unavailable, Worker

worker = Worker()


def succeeds(record):
    try:
        worker.process({key[0].upper() + key[1:]: value for key, value in record.items()})
    except (pymysql.Error, Unavailable) as error:
        print("failed:", error)
        return False
    return True


def report(records):
    return {"batchItemFailures": [{"itemIdentifier": record["messageId"]} for record in records]}


def sound(event, context):
    """Stops at the first failure, as a FIFO queue needs, and lists all that is not done."""
    for index, record in enumerate(event["Records"]):
        if not succeeds(record):
            return report(event["Records"][index:])
    return report([])


def hides_failures(event, context):
    """Logs a failure and returns as if all were well."""
    for record in event["Records"]:
        succeeds(record)
    return {"statusCode": 200}


def carries_on(event, context):
    """Right for a standard queue, but lets later messages of a group overtake a failed one."""
    return report([record for record in event["Records"] if not succeeds(record)])
