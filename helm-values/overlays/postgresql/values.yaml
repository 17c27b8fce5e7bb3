# The hub and HubSlice share one PostgreSQL database, where our tables are named hubslice_*.
# Put its address into your own values, and the password too, as hub.db.password.
#
# On a hub that has run on sqlite-pvc, Helm deletes that volume, and nothing is carried over.
hub:
  db:
    type: postgres
    url: postgresql+psycopg2://jupyterhub@postgresql:5432/jupyterhub
