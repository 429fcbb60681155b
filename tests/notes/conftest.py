from support.hamlet import hamlet, open_hamlet

__all__ = ["hamlet", "open_hamlet"]
