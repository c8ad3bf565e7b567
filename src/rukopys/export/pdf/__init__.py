"""A searchable PDF: the original, plus invisible text over each word."""
