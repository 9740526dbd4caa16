import json

from streamlit.testing.v1 import AppTest


def test_a_taken_upload_leaves_the_server_s_memory():
    def page():
        import streamlit as st
        from streamlit.runtime.scriptrunner import get_script_run_ctx

        from ui.streamlit_internals import take_upload

        if upload := st.file_uploader("File"):
            held = get_script_run_ctx().uploaded_file_mgr.file_storage
            st.text(sum(map(len, held.values())))
            file = take_upload(upload)
            st.text(file.path.read_text())
            st.text(sum(map(len, held.values())))

    app = AppTest.from_function(page).run()
    app.file_uploader[0].set_value(("a.txt", b"1 2 3", "text/plain")).run()
    assert [text.value for text in app.text] == ["1", "1 2 3", "0"]


def test_a_prebuilt_figure_goes_out_unchecked():
    def page():
        import streamlit as st

        from ui.streamlit_internals import PrebuiltFigure

        st.plotly_chart(PrebuiltFigure({"data": [{"type": "bar", "unchecked": 1}], "layout": {}}))

    [chart] = AppTest.from_function(page).run().get("plotly_chart")
    assert json.loads(chart.proto.spec)["data"] == [{"type": "bar", "unchecked": 1}]
