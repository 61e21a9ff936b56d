"""From an OpenAPI or Swagger description to collections, tools and the paths that lead to them."""
