"""Decoding images and PDFs, and operations on whole images."""
