"""Deliveries that workers on other machines carry out."""
