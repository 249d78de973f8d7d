"""From shapes and a project to the analysed `warehouse.Warehouse`, which the rules read."""
