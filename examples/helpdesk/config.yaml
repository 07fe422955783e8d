# A shop's help desk. The tools, skills and cases in this folder are model-written.
skills: skills

# The example ranks by keywords alone, so that it needs no download.
embeddings:
  enabled: false

policy:
  # The application has signed its users in, and says in this header who is asking.
  tenant_header: X-Tenant
  unknown: customer
  tenants:
    - name: customer
    - name: staff
