"""The statistical models. They never see a path, a terminal or a karyotype string."""
