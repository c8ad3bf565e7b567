"""One module per component: from a training context to the component's files."""
