"""What the handlers answer with. The OpenAPI description is made from these structs."""
