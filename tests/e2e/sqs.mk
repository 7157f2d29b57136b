# The JavaScript SDK, for the tests of the fake SQS.

tests/e2e/sqs_js/node_modules/.package-lock.json: tests/e2e/sqs_js/package-lock.json
	cd $(<D) && npm ci --ignore-scripts --no-audit --no-fund

extra-programs: tests/e2e/sqs_js/node_modules/.package-lock.json
