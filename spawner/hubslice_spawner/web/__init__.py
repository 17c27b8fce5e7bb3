"""The picker, the admins' page and the REST API."""
