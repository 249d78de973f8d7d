from connectors.atomic_write import own_folder, write_atomically

__all__ = ["own_folder", "write_atomically"]
