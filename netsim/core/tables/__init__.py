"""Tables as people save them: the one reader of measurements and traces. Importing its parts imports pandas."""
