# Logs may be gzipped.
PACKAGES += zlib
